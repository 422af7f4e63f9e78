//! Exploding lists.

use crate::common::{Setup, explode};

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

fn items_of(cell: &str) -> crate::common::Case {
    explode(format!("k,list\na,{}\n", quoted(cell)), "list").template("<{list}>")
}

fn shown(items: &[&str]) -> String {
    items.iter().map(|item| format!("<{item}>\n")).collect()
}

#[test]
fn a_list_splits_at_its_top_level() {
    for (cell, items) in [
        ("[1, 2 ,3]", &["1", "2", "3"][..]),
        (" [[1, [2, 3]], {\"a\": \"]\"}, (4, 5)] ", &["[1, [2, 3]]", "{\"a\": \"]\"}", "(4, 5)"]),
        ("[\"a,b\", 'c]', it's, null, \"null\",, x]", &["a,b", "c]", "it's", "", "null", "", "x"]),
        ("{a,b}", &["a", "b"]),
        ("[ ]", &[]),
        ("NA", &[]),
    ] {
        items_of(cell).runs_on_the_gpu().gives(&shown(items));
    }
    items_of(r#"["a\"b\\", c\,d, '\u00e9\ud83d\ude00\n', 'it''s', C:\data]"#)
        .gives(&shown(&["a\"b\\", "c,d", "é😀\n", "it's", "C:\\data"]));
    let deep = format!("{}x{}", "[".repeat(9999), "]".repeat(9999));
    items_of(&format!("[{deep}]")).runs_on_the_gpu().gives(&shown(&[&deep]));
    for cell in ["1,2", "[1,2", "[1],[2]", "[[1]", "['a]", "[1}", &format!("[[{deep}]]")] {
        items_of(cell).fails("1.csv: line 2, column 2 (\"list\"): ");
    }
}

#[test]
fn plain_text_splits_at_a_separator() {
    let split =
        |cell, separator: &str| items_of(cell).list(|list| list.separator = Some(separator.into()));
    split("a | [b||'c'", "|").runs_on_the_gpu().gives(&shown(&["a", "[b", "", "'c'"]));
    split("a::b:c", "::").gives(&shown(&["a", "b:c"]));
    split("1,2;3,4", ";").spread("x,y").template("{y}{x}").runs_on_the_gpu().gives("21\n43\n");
}

#[test]
fn new_columns_take_the_lists_place() {
    let trips =
        || explode("id,path,n\nT1,\"[[1.5,2],[3,4]]\",7\nT2,[],8\nT3,\"[[5,6]]\",9\n", "PATH");
    trips()
        .runs_on_the_gpu()
        .gives("id,path,n\nT1,\"[1.5,2]\",7\nT1,\"[3,4]\",7\nT3,\"[5,6]\",9\n");
    let points = || {
        trips().spread("x,y").list(|list| (list.index, list.keep_empty) = (Some("at".into()), true))
    };
    points()
        .runs_on_the_gpu()
        .gives("id,at,x,y,n\nT1,1,1.5,2,7\nT1,2,3,4,7\nT2,,,,8\nT3,1,5,6,9\n");
    points()
        .filter("at = 1 and y + n > 9")
        .select("id, x, at, path")
        .json()
        .runs_on_the_gpu()
        .gives("{\"id\":\"T3\",\"x\":5.0,\"at\":1,\"path\":\"[[5,6]]\"}\n");
    items_of(r#"[{"b":2,"a":1},{"a":3,"c":4}]"#)
        .spread("a,b")
        .to(formats::output::Format::Delimited(b','))
        .gives("k,a,b\na,1,2\na,3,\n");
    trips().spread("x,n").fails("the new column \"n\" needs a name of its own");
    explode("t\na b\n", "'[' || replace(t, ' ', ',') || ']' as word")
        .gives("t,word\na b,a\na b,b\n");
}

/// Lists of figures have kernels of their own, until a record or an item is of another sort.
#[test]
fn lists_of_figures_give_their_lines_whatever_follows() {
    let random = &mut fastrand::Rng::with_seed(2);
    for (parts, odd) in [(1, ""), (2, ""), (8, ""), (9, ""), (2, "x"), (2, "a,b")] {
        let names = Vec::from_iter((0..parts).map(|part| format!("p{part}"))).join(",");
        let mut text = String::from("k,list,n\n");
        let mut expected = format!("k,{names},n\n");
        for row in 0..120 {
            let key = match (row, odd) {
                (90, "a,b") => quoted(odd),
                _ => "é".repeat(random.usize(..if row / 20 == 2 { 150 } else { 9 })),
            };
            let figure = |random: &mut fastrand::Rng| match (row, odd) {
                (90, "x") => odd.into(),
                _ => (random.i32(..) >> random.u32(if parts > 2 { 22..32 } else { 0..32 }))
                    .to_string(),
            };
            let mut items = Vec::new();
            for _ in 0..random.usize(usize::from(row == 90)..20) {
                let figures = Vec::from_iter((0..parts).map(|_| figure(random)));
                expected += &format!("{key},{},{row}\n", figures.join(","));
                items.push(format!("[{}]", figures.join([",", ", "][row % 2])));
            }
            text += &format!("{key},\"[{}]\",{row}\n", items.join([",", ", "][row % 2]));
        }
        explode(&text, "list").spread(&names).runs_on_the_gpu().gives(&expected);
    }
}

#[test]
fn the_first_bad_item_or_row_is_the_one_reported() {
    let case = explode("k,p\na,\"[[1,2],[3],[x,4]]\"\nb\nc,oops\nd,\"[[5,6]]\"\n", "p")
        .spread("x,y")
        .select("x + y as s");
    case.fails("1.csv: line 2, column 2 (\"p\"): the item \"[3]\" does not have the 2");
    case.with(|case| case.options.skip_bad = true).gives("s\n3\n11\n! left out 4 bad rows\n");
}

#[test]
fn a_list_can_be_enormous_and_so_can_its_output() {
    let wide = "w".repeat(3000);
    let count = 4000;
    let case = explode(format!("k,p\n{wide},\"[{}]\"\n", ["1"; 4000].join(",")), "p");
    case.gives(&format!("k,p\n{}", format!("{wide},1\n").repeat(count)));
    let long = Vec::from_iter((0..300_000).map(|item| item.to_string()));
    let case = explode(format!("p\n\"[{}]\"\n", long.join(", ")), "p").json();
    let lines = case.run(&Setup::on(emulator::devices().pop())).unwrap().0;
    assert!(lines.lines().eq(long.iter().map(|item| format!("{{\"p\":{item}}}"))));
}

/// A random item, and its text once exploded.
fn random_item(random: &mut fastrand::Rng, depth: usize) -> (String, String) {
    let word = |random: &mut fastrand::Rng, letters: &str| {
        String::from_iter(
            (0..random.usize(1..20)).flat_map(|_| random.choice(Vec::from_iter(letters.chars()))),
        )
    };
    match random.usize(..if depth < 3 { 4 } else { 2 }) {
        0 => {
            let text = word(random, "0123456789.-é");
            (text.clone(), text)
        }
        1 => {
            let text = word(random, "a,[]{ '");
            (format!("\"{text}\""), text)
        }
        _ => {
            let inner =
                Vec::from_iter((0..random.usize(..4)).map(|_| random_item(random, depth + 1).0));
            let text = format!("[{}]", inner.join(if random.bool() { "," } else { " ,  " }));
            (text.clone(), text)
        }
    }
}

#[test]
fn random_lists_give_the_items_that_they_were_made_of() {
    let random = &mut fastrand::Rng::with_seed(1);
    let mut text = String::from("k,list\n");
    let mut whole = String::new();
    let mut spread = String::new();
    for row in 0..150 {
        let pairs =
            Vec::from_iter((0..random.usize(..6)).map(|_| [0, 1].map(|_| random_item(random, 0))));
        let items =
            Vec::from_iter(pairs.iter().map(|[left, right]| format!("[{}, {}]", left.0, right.0)));
        text += &format!("{row},{}\n", quoted(&format!("[{}]", items.join(","))));
        whole.extend(items.iter().map(|item| format!("{row}:{item}\n")));
        spread.extend(pairs.iter().map(|[left, right]| format!("{}|{}\n", right.1, left.1)));
    }
    explode(&text, "list").template("{k}:{list}").runs_on_the_gpu().gives(&whole);
    explode(&text, "list").spread("a,b").template("{b}|{a}").runs_on_the_gpu().gives(&spread);
}

/// A GPU guesses how many records a chunk has from the one before.
#[test]
fn records_may_grow_short_and_long_from_chunk_to_chunk() {
    let mut text = String::from("id,path\n");
    let mut expected = String::new();
    for row in 0..900 {
        let points = 0..if row / 150 % 2 == 0 { 30 } else { 1 };
        let list = Vec::from_iter(points.clone().map(|x| format!("[{x},{row}]"))).join(",");
        text += &format!("{row},\"[{list}]\"\n");
        expected.extend(points.map(|x| format!("{row} {x} {row}\n")));
    }
    explode(text, "path").spread("x,y").template("{id} {x} {y}").runs_on_the_gpu().gives(&expected);
}

#[test]
fn an_object_is_spread_over_columns_named_for_its_members() {
    let text = "id,o\n1,\"{\"\"a\"\": \"\"x, y\"\", \"\"id\"\": 7}\"\n2,\n3,\"{'b': [1, 2], 'a': null}\"\n";
    explode(text, "o").gives("id,a,o.id,b\n1,\"x, y\",7,\n2,,,\n3,,,\"[1, 2]\"\n");
    explode(text, "o").spread("b").gives("id,b\n1,\n2,\n3,\"[1, 2]\"\n");
    explode("l\n\"[{'x': 1, 'y': 2}, {'y': 3}]\"\n", "l").spread("y,x").gives("y,x\n2,1\n3,\n");
    let late = format!("o\n{}{{'b': 2}}\n", "{'a': 1}\n".repeat(3000));
    explode(late, "o").fails("1.csv: line 3002, column 1 (\"o\"): the object has the member \"b\"");
}

#[test]
fn expressions_reach_into_objects_and_lists() {
    let text = "o,o.c\n\"{'a': {'b': 5}, 'l': ['x', 'y']}\",own\n\"{'a': {'b': 1}}\",name\n";
    crate::common::convert(text)
        .select("o.a.b + 1 as n, o.l[2] as second, o['l'][3] as none, o.c")
        .filter("o.a.b > 0")
        .gives("n,second,none,o.c\n6,y,,own\n2,,,name\n");
}

#[test]
fn an_object_explodes_into_its_members() {
    let table = "k,o\n1,\"{\"\"a\"\": \"\"x\"\", \"\"k\"\": 1}\"\n2,{'k': 2}\n";
    explode(table, "o").gives("k,a,o.k\n1,x,1\n2,,2\n");
    explode(table, "o").spread("a").gives("k,a\n1,x\n2,\n");
}

#[test]
fn auto_never_waits_for_a_module() {
    let case = explode(format!("k,list\n{}", "a,\"[1,2]\"\n".repeat(10_000)), "list");
    let expected = case.run(&Setup::on(None)).unwrap().0;
    emulator::each_stall(|device| {
        let mut setup = Setup { auto: true, ..Setup::on(Some(device)) };
        setup.tuning.wake_at_once = true;
        setup.tuning.cpu_chunk_bytes = 8;
        assert!(case.run(&setup).unwrap().0 == expected);
    });
}
