//! The best rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use warpmill_operators::Top;

use crate::common::{Case, Setup, convert};

fn top(text: impl AsRef<[u8]>, column: &str, rows: usize) -> Case {
    convert(text)
        .with(|case| case.query.top = Some(Top { column: column.into(), rows, ..Top::default() }))
}

impl Case {
    fn smallest(self) -> Self {
        self.with(|case| case.query.top.as_mut().unwrap().smallest = true)
    }

    fn by(self, keys: &str) -> Self {
        self.with(|case| case.query.top.as_mut().unwrap().by = Some(keys.into()))
    }
}

#[test]
fn whole_rows_come_best_first_and_the_earlier_among_equals() {
    let text = "i,x,note\r\n0,5,\"a\nb\"\r\n1,4,\r\n2,5.0,\"\"\"\"\r\n3,4,\r\n4,NA,\r\n,,\r\n";
    top(text, "x", 2).gives("i,x,note\n0,5,\"a\nb\"\n2,5.0,\"\"\"\"\n! left out 1 empty row\n");
    top(text, "x", 1)
        .smallest()
        .select("i, x * 2 as y")
        .json()
        .gives("{\"i\":1,\"y\":8.0}\n! left out 1 empty row\n");
    top(text, "x - i", 9)
        .filter("i > 1")
        .select("i")
        .gives("i\n2\n3\n! left out 1 empty row\n! K is 9, but only 2 rows have a value\n");
    top("x\n1\n3\n2\n", "x", 3).with(|case| case.query.limit = Some(2)).gives("x\n3\n2\n");
    top("x\n", "x", 1).gives("x\n! K is 1, but no row has a value\n");
}

#[test]
fn values_that_share_a_double_keep_their_order() {
    let text =
        "x\n9007199254740992\n9007199254740993\n-inf\n9223372036854775807\n9223372036854775806\n";
    top(text, "x", 3).gives("x\n9223372036854775807\n9223372036854775806\n9007199254740993\n");
    top(text, "x", 2).smallest().gives("x\n-inf\n9007199254740992\n");
    top("t\n25/04/2024\n03/05/2023\n01/01/2025\n", "t", 2).gives("t\n01/01/2025\n25/04/2024\n");
}

#[test]
fn groups_come_in_the_order_of_their_keys() {
    let text = "k,j,x\n10,b,1\n,a,2\n9,a,3\n10,a,4\n9,a,5\n9,a,5.0\n";
    top(text, "x", 2).by("k").gives("k,j,x\n9,a,5\n9,a,5.0\n10,a,4\n10,b,1\n,a,2\n");
    top(text, "x", 1).smallest().by("j, k > 9").gives("k,j,x\n9,a,3\n10,a,4\n,a,2\n10,b,1\n");
}

#[test]
fn files_are_one_table() {
    let case =
        top("a,x\np,1\nq,7\n", "x", 3).with(|case| case.files.push("x;a\n7;r\n3;s\n".into()));
    case.gives("a,x\nq,7\nr,7\ns,3\n");
}

#[test]
fn faults_have_their_lines() {
    let text = [&b"x,t\n"[..], &b"1,\"a\nb\"\n".repeat(50), b"7,\xE4\n2,c\n"].concat();
    top(&text, "x", 1).fails("1.csv: line 102, column 2 (\"t\"): \"\u{FFFD}\" is not UTF-8");
    top(&text, "x", 1)
        .with(|case| case.options.skip_bad = true)
        .gives("x,t\n2,c\n! left out 1 bad row\n");
    top(&text, "t + 0", 1).fails("1.csv: line 2, column 2 (\"t\"): \"a\\nb\" is not a number");
    top(&text, "t", 1)
        .select("x")
        .fails("1.csv: line 102, column 2 (\"t\"): \"\u{FFFD}\" is not UTF-8");
    top(format!("x,t\n{}3\n", "1,a\n".repeat(300)), "x", 1).fails("1.csv: line 302, column 2");
    top(&text, "x", 0).fails("K is 0, but it must be a whole number from 1");
}

#[test]
fn the_best_rows_are_the_first_of_a_stable_sort() {
    let random = &mut fastrand::Rng::with_seed(1);
    for shape in 0..4 {
        let row = |at: i32| (random.u8(..5), [random.i32(-300..300), at, -at, 7][shape], at);
        let mut rows = Vec::from_iter((0..1200).map(row));
        let lines = |rows: &[(u8, i32, i32)]| {
            String::from_iter(rows.iter().map(|(k, x, at)| format!("{k},{x},{at}\n")))
        };
        let text = format!("k,x,at\n{}", lines(&rows));
        let k = [40, 3, 1, 5][shape];
        rows.sort_by_key(|row| -row.1);
        top(&text, "x", k).gives(&format!("k,x,at\n{}", lines(&rows[..k])));
        top(&text, "-x", k).smallest().gives(&format!("k,x,at\n{}", lines(&rows[..k])));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        rows.iter().for_each(|row| groups.entry(row.0).or_default().push(*row));
        let expected = String::from_iter(groups.values().map(|rows| lines(&rows[..k])));
        top(&text, "x", k).by("k").gives(&format!("k,x,at\n{expected}"));
    }
}

#[test]
fn the_gpu_drops_nearly_all_rows() {
    let text = String::from_iter((0..60_000).map(|at| format!("{},padding\n", at * 7919 % 1000)));
    let case = top(text, "c1", 2).with(|case| case.options.header = Some(false));
    for device in emulator::devices() {
        let (found, report) = case.run(&Setup::on(Some(device))).unwrap();
        assert_eq!(found, "c1,c2\n999,padding\n999,padding\n");
        assert!(
            report.gpu_bytes > 2 * report.cpu_bytes && report.deferred_rows < 100,
            "{report:?}"
        );
    }
}

#[test]
fn the_gpu_drops_most_rows_of_groups_too() {
    let long = "a key that is too long for the GPU to keep its floor";
    let key =
        |at: usize| if at.is_multiple_of(100) { long.into() } else { format!("\"k,{}\"", at % 7) };
    let text = String::from_iter((0..60_000).map(|at| format!("{},{},{at}\n", key(at), at % 5)));
    let case = top(text, "c2", 2).by("c1,c2").with(|case| case.options.header = Some(false));
    let expected = case.run(&Setup::on(None)).unwrap().0;
    assert!(expected.starts_with(&format!("c1,c2,c3\n{long},0,0\n{long},0,100\n\"k,0\",0,35\n")));
    for device in emulator::devices() {
        let (found, report) = case.run(&Setup::on(Some(device))).unwrap();
        assert_eq!(found, expected);
        // Besides the 600 long keys, all rows come back that were sent before their group had a floor.
        assert!(
            report.gpu_bytes > 2 * report.cpu_bytes && report.deferred_rows < 6000,
            "{report:?}"
        );
    }
}

#[test]
fn the_gpu_selects_within_a_chunk_where_values_rise() {
    let text = String::from_iter((0..20_000).map(|at| format!("{},{},{at}\n", at % 3, at / 5)));
    for (values, keys) in [("c2", Some("c1")), ("c2, c3", Some("c1")), ("c2", None)] {
        let mut case = top(&text, values, 2).with(|case| case.options.header = Some(false));
        if let Some(keys) = keys {
            case = case.by(keys);
        }
        let expected = case.run(&Setup::on(None)).unwrap().0;
        for device in emulator::devices() {
            let (found, report) = case.run(&Setup::on(Some(device))).unwrap();
            assert_eq!(found, expected);
            let is_thinned = report.gpu_bytes > report.cpu_bytes && report.deferred_rows < 2000;
            assert!(is_thinned, "{values}: {report:?}");
        }
    }
}

#[test]
fn the_gpu_drops_rows_by_texts_and_by_several_values() {
    let random = &mut fastrand::Rng::with_seed(2);
    let mut row = |at: usize| {
        let page = format!("https://example.org/{}", random.u32(..3000));
        (random.u8(..3), page, random.i32(-2000..2000), at)
    };
    let rows = Vec::from_iter((0..20_000).map(&mut row));
    let lines = |rows: &[(u8, String, i32, usize)]| {
        let lines = rows.iter().map(|(k, page, x, at)| format!("{k},{page},{x},{at}\n"));
        format!("k,page,x,at\n{}", String::from_iter(lines))
    };
    for (values, is_smallest) in [("page", true), ("k, x", false), ("k, page, x", false)] {
        let mut sorted = rows.clone();
        match values {
            "page" => sorted.sort_by(|a, b| a.1.cmp(&b.1)),
            "k, x" => sorted.sort_by_key(|row| Reverse((row.0, row.2))),
            _ => sorted.sort_by_key(|row| Reverse((row.0, row.1.clone(), row.2))),
        }
        let case = top(lines(&rows), values, 3);
        let case = if is_smallest { case.smallest() } else { case };
        for device in emulator::devices() {
            let (found, report) = case.run(&Setup::on(Some(device))).unwrap();
            assert_eq!(found, lines(&sorted[..3]));
            // All rows come back that were sent before there was a bound.
            assert!(
                report.gpu_bytes > 2 * report.cpu_bytes && report.deferred_rows < 4500,
                "{report:?}"
            );
        }
    }
}

#[test]
fn ties_are_settled_alike_on_all_devices() {
    let long = "x".repeat(130);
    let texts = ["", "a", "a\0", "ab", "abcdefgh", "abcdefghi", "é", &long, &format!("{long}y")];
    let numbers =
        ["", "0", "-0.0", "1.5", "1.50", "-3", "9007199254740992", "9007199254740993", "inf"];
    emulator::fuzz(12, |random, round| {
        let mut pick = |cells: &[&str]| cells[random.usize(..cells.len())].to_owned();
        let lines =
            (0..400).map(|at| format!("{},{},{},{at}\n", at % 2, pick(&texts), pick(&numbers)));
        let text = format!("k,t,x,at\n0,word,1,-1\n{}", String::from_iter(lines));
        let values = ["t, x", "x, t", "k, x, t", "k, t, at"][round as usize % 4];
        let mut case = top(&text, values, random.usize(1..9));
        if random.bool() {
            case = case.smallest();
        }
        if round % 3 == 0 {
            case = case.by("k");
        }
        let expected = case.run(&Setup::on(None)).unwrap().0;
        for device in emulator::devices() {
            let mut setup = Setup::on(Some(device));
            setup.tuning.gpu_chunk_bytes = 2000;
            assert_eq!(case.run(&setup).unwrap().0, expected);
        }
    });
}

#[test]
fn integers_past_int64_are_ranked_exactly() {
    let text = "x\n18446744073709551614\n18446744073709551615\n7\n";
    top(text, "x", 1).gives("x\n18446744073709551615\n");
    top(text, "x", 2).smallest().gives("x\n7\n18446744073709551614\n");
    top(text, "x", 1).smallest().gives("x\n7\n");
}

#[test]
fn keys_that_start_alike_or_share_a_double_keep_their_order() {
    for keys in [
        ["-inf", "-2", "07", "7", "9007199254740992", "9007199254740993"],
        ["10", "9", "long name", "long name 1", "long name 2", "é"],
    ] {
        let rows = keys.map(|key| format!("{key},1\n"));
        let reversed = String::from_iter(rows.iter().rev().cloned());
        top(format!("k,x\n,1\n{reversed}"), "x", 1)
            .by("x, k")
            .gives(&format!("k,x\n{},1\n", rows.concat()));
    }
}

#[test]
fn the_report_times_the_winners() {
    let (_, report) = top("x\n1\n", "x", 1).run(&Setup::on(None)).unwrap();
    let phases = Vec::from_iter(report.phases.iter().map(|(name, _)| *name));
    assert!(phases.contains(&"sort") && phases.contains(&"write"), "{phases:?}");
}

#[test]
fn the_items_of_a_list_can_be_ranked() {
    let top = Top { column: "xs".into(), rows: 2, smallest: false, by: None };
    crate::common::explode("id,xs\na,\"[1, 70]\"\nb,\"[9, 80, 3]\"\n", "xs")
        .filter("xs < 80")
        .with(|case| case.query.top = Some(top))
        .gives("id,xs\na,70\nb,9\n");
}

#[test]
fn wide_values_that_share_a_double_are_told_apart() {
    let text = "x\n17000000000000000001\n17000000000000000003\n17000000000000000002.5\n9\n";
    for (smallest, expected) in [
        (false, "x\n17000000000000000003\n17000000000000000002.5\n"),
        (true, "x\n9\n17000000000000000001\n"),
    ] {
        let top = Top { column: "x + 0".into(), rows: 2, smallest, by: None };
        crate::common::convert(text).with(|case| case.query.top = Some(top)).gives(expected);
    }
}

#[test]
fn text_is_ranked_by_its_bytes_and_later_values_settle_ties() {
    let text = "name,score\nAlexandra,5\nBo,\nAlexandre,5\n,7\nBo,4\nAlexandr,5\nÉmile,4\n";
    top(text, "name", 3).gives("name,score\nÉmile,4\nBo,\nBo,4\n");
    top(text, "name", 2).smallest().gives("name,score\nAlexandr,5\nAlexandra,5\n");
    top(text, "name, score", 3).gives("name,score\nÉmile,4\nBo,4\nBo,\n");
    top(text, "score, name", 3).gives("name,score\n,7\nAlexandre,5\nAlexandra,5\n");
    top(text, "score, lower(name)", 3).smallest().gives("name,score\nBo,4\nÉmile,4\nAlexandr,5\n");
    top(text, "name", 1).by("score").gives("name,score\nÉmile,4\nAlexandre,5\nBo,\n");
}

#[test]
fn text_that_may_be_meant_as_numbers_is_not_ranked_as_text() {
    let text = "weight\n9 kg\n12 kg\n";
    top(text, "weight", 1).fails("1.csv: line 2, column 1 (\"weight\"): \"9 kg\" is not a number");
    top(text, "replace(weight, ' kg', '')::int", 1).gives("weight\n12 kg\n");
    top(text, "weight::text", 1).gives("weight\n9 kg\n");
}

#[test]
fn several_values_agree_with_a_stable_sort() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut row = |id: usize| {
            let name =
                "abcdefghi"[..random.usize(6..10)].to_owned() + ["", "a", "é"][random.usize(..3)];
            (name, random.i64(-2..3), id)
        };
        let mut rows = Vec::from_iter((0..300).map(&mut row));
        let lines = rows.iter().map(|(name, x, id)| format!("{name},{x},{id}\n"));
        let case =
            top(format!("name,x,id\n{}", String::from_iter(lines)), "name, x", 25).select("id");
        let is_smallest = seed % 2 == 0;
        rows.sort_by(|a, b| {
            let order = (&a.0, a.1).cmp(&(&b.0, b.1));
            if is_smallest { order } else { order.reverse() }
        });
        let ids = String::from_iter(rows[..25].iter().map(|(.., id)| format!("{id}\n")));
        (if is_smallest { case.smallest() } else { case })
            .gives_somewhere(seed, &format!("id\n{ids}"));
    }
}
