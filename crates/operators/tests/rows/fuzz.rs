//! Random text and random expressions, beside plain readers of them.

use fastrand::Rng;

use crate::common::{convert, explode, plain_records};

fn soup(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn fuzz_delimited_text() {
    emulator::fuzz(150, |random, round| {
        // With the dialect given, the rows of three cells are those that a plain reader finds.
        let pieces =
            ["a", "bc", "é", " ", ",", ",", ",", "\"", "\"\"", "\n", "\r\n", "\r", "0123456789"];
        let most = random.choice([10, 100, 3000]).unwrap();
        let text = format!("h,i,j\nk,l,m\nn,o,p\n{}\"\n\"\nz,z,z\n", soup(random, &pieces, most));
        let records = plain_records(&text);
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in
            records.iter().filter(|row| row.len() == 3 && row.iter().any(|cell| !cell.is_empty()))
        {
            writer.write_record(record).unwrap();
        }
        let case = convert(&text).with(|case| {
            let options = &mut case.options;
            options.delimiter = Some(b',');
            options.skip = Some(0);
            options.header = Some(true);
            options.footer = Some(0);
            options.all_text = true;
            options.skip_bad = true;
        });
        let found = case.somewhere(round);
        // Otherwise the text ends within quotes.
        if records.last().unwrap().iter().eq(["z"; 3]) {
            let expected = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            assert_eq!(
                found.unwrap().split_inclusive("z,z,z\n").next(),
                Some(&*expected),
                "{text:?}"
            );
        }

        // With every guess at work, the devices agree on the rows or on the error.
        let cells = [
            "1",
            "-2.5",
            "1,5",
            "1.234",
            "07",
            "NA",
            "x",
            "",
            "true",
            "\"q\"",
            "\"",
            " ",
            "€",
            "\0",
            "2024-02-29",
            "1/2/24",
            "T10:00Z",
            "[1,2]",
            "[",
            "\\",
            "\u{FEFF}",
            "1e999",
            "sep=;",
        ];
        let between = random.choice([",", ";", "\t", "|", ", "]).unwrap();
        let columns = random.usize(1..5);
        let kinds = Vec::from_iter((0..columns).map(|_| random.choice(cells).unwrap()));
        let mut text = ["a", "b", "c", "d"][..columns].join(between);
        for _ in 0..random.usize(..40) {
            text += random.choice(["\n", "\n", "\n", "\r\n", "\n\n"]).unwrap();
            let cell = |kind: &&str| {
                if random.u8(..30) == 0 { soup(random, &cells, 3) } else { kind.to_string() }
            };
            text += &Vec::from_iter(kinds.iter().map(cell)).join(between);
        }
        let case = if random.bool() { convert(&text).json() } else { explode(&text, "a") };
        let _ = case.with(|case| case.options.skip_bad = random.bool()).somewhere(round);
    });
}

/// An expression over the columns `a` and `b`, and its value on each row.
type Worked = (String, Vec<Option<i64>>);

fn map<const N: usize>(
    text: String,
    parts: [&Worked; N],
    value: impl Fn([Option<i64>; N]) -> Option<i64>,
) -> Worked {
    (text, (0..parts[0].1.len()).map(|row| value(parts.map(|part| part.1[row]))).collect())
}

fn number(random: &mut Rng, columns: &[Worked], depth: u32) -> Worked {
    if depth == 0 {
        let constant = random.i64(..) % 9;
        let constant = (format!("({constant})"), vec![Some(constant); columns[0].1.len()]);
        return random.choice([&columns[0], &columns[1], &constant]).unwrap().clone();
    }
    let [x, y] = [depth - 1, random.u32(..depth)].map(|depth| number(random, columns, depth));
    let parts = [&x, &y];
    let left = &x.0;
    let right = &y.0;
    match random.u8(..9) {
        0 => map(format!("({left} + {right})"), parts, |[x, y]| Some(x? + y?)),
        1 => map(format!("({left} - {right})"), parts, |[x, y]| Some(x? - y?)),
        2 => map(format!("({left} * {right})"), parts, |[x, y]| Some(x? * y?)),
        3 => map(format!("({left} % {right})"), parts, |[x, y]| x?.checked_rem(y?)),
        4 => map(format!("abs({left})"), parts, |[x, _]| Some(x?.abs())),
        5 => map(format!("(-{left})"), parts, |[x, _]| Some(-x?)),
        6 => map(format!("coalesce({left}, {right})"), parts, |[x, y]| x.or(y)),
        7 => map(format!("nullif({left}, {right})"), parts, |[x, y]| x.filter(|_| x != y)),
        _ => {
            let test = test(random, columns, depth - 1);
            let text = format!("case when {} then {left} else {right} end", test.0);
            map(text, [&test, &x, &y], |[test, x, y]| if test == Some(1) { x } else { y })
        }
    }
}

fn test(random: &mut Rng, columns: &[Worked], depth: u32) -> Worked {
    let and = |x: Option<i64>, y| if x == Some(0) || y == Some(0) { Some(0) } else { x.and(y) };
    let or = |x: Option<i64>, y| if x == Some(1) || y == Some(1) { Some(1) } else { x.and(y) };
    let holds =
        |x: Option<i64>, y: Option<i64>, test: fn(&i64, &i64) -> bool| Some(test(&x?, &y?).into());
    if depth > 0 && random.bool() {
        let [x, y] = [0; 2].map(|_| test(random, columns, depth - 1));
        return match random.u8(..3) {
            0 => map(format!("({} and {})", x.0, y.0), [&x, &y], |[x, y]| and(x, y)),
            1 => map(format!("({} or {})", x.0, y.0), [&x, &y], |[x, y]| or(x, y)),
            _ => map(format!("(not {})", x.0), [&x], |[x]| Some(1 - x?)),
        };
    }
    let [x, y, z] = [depth.min(1), 0, 0].map(|depth| number(random, columns, depth));
    let parts = [&x, &y, &z];
    let first = &x.0;
    let second = &y.0;
    let third = &z.0;
    match random.u8(..5) {
        0 => map(format!("({first} < {second})"), parts, |[x, y, _]| holds(x, y, i64::lt)),
        1 => map(format!("({first} <> {second})"), parts, |[x, y, _]| holds(x, y, i64::ne)),
        2 => map(format!("({first} is null)"), parts, |[x, ..]| Some(x.is_none().into())),
        3 => map(format!("({first} in ({second}, {third}))"), parts, |[x, y, z]| {
            or(holds(x, y, i64::eq), holds(x, z, i64::eq))
        }),
        _ => map(format!("({first} between {second} and {third})"), parts, |[x, y, z]| {
            and(holds(x, y, i64::ge), holds(x, z, i64::le))
        }),
    }
}

#[test]
fn fuzz_expressions() {
    emulator::fuzz(150, |random, round| {
        let show = |value: Option<i64>| value.map_or(String::new(), |value| value.to_string());
        let columns = ["a", "b"].map(|name| {
            let value = |row| Some(random.i64(-9..10)).filter(|_| row == 0 || random.u8(..5) > 0);
            (name.to_owned(), Vec::from_iter((0..30).map(value)))
        });
        let line =
            |row: usize| format!("r,{},{}\n", show(columns[0].1[row]), show(columns[1].1[row]));
        let text = format!("k,a,b\n{}", String::from_iter((0..30).map(line)));
        let value = number(random, &columns, 3);
        let filter = test(random, &columns, 2);
        let kept = value.1.iter().zip(&filter.1).filter(|(_, kept)| **kept == Some(1));
        let expected = String::from_iter(kept.map(|(&value, _)| format!("r,{}\n", show(value))));
        let case = convert(&text).select(&format!("k, {} as x", value.0)).filter(&filter.0);
        case.gives_somewhere(round, &format!("k,x\n{expected}"));

        // Whatever the words, the devices agree on the rows or on the error.
        let text = "n,f,t,d,e\n7,-2.50,né,2024-02-29,\n9223372036854775807,1e308,%,0001-01-01,\n,,,,\n0,0.1,5,9999-12-31,\n";
        for _ in 0..4 {
            let _ = convert(text).select(&anything(random, 3)).somewhere(round);
        }
    });
}

/// Words in the shape of an expression, with no regard for types.
fn anything(random: &mut Rng, depth: u32) -> String {
    let leaves = [
        "n",
        "f",
        "t",
        "d",
        "e",
        "0",
        "-1",
        "2.5",
        "1e300",
        "99999999999",
        "'a%'",
        "''",
        "'month'",
        "'%Y'",
        "null",
        "true",
        "date '2024-01-31'",
    ];
    let forms = [
        "(? + ?)",
        "(? - ?)",
        "(? * ?)",
        "(? / ?)",
        "(? % ?)",
        "(? < ?)",
        "(? = ?)",
        "(? || ?)",
        "(? like ?)",
        "(? and ?)",
        "(not ?)",
        "(? in (?, ?))",
        "round(?, ?)",
        "floor(?)",
        "abs(?)",
        "substr(?, ?, ?)",
        "length(?)",
        "trim(?)",
        "upper(?)",
        "contains(?, ?)",
        "(? ilike ?)",
        "replace(?, ?, ?)",
        "year(?)",
        "weekday(?)",
        "date_trunc(?, ?)",
        "to_timestamp(?)",
        "to_timestamp(?, ?)",
        "coalesce(?, ?)",
        "nullif(?, ?)",
        "?::int64",
        "?::float64",
        "?::text",
        "?::date",
        "?::bool",
        "?::timestamp",
        "case ? when ? then ? end",
        "? ?",
        "(?",
        "sum(?)",
    ];
    if depth == 0 || random.u8(..3) == 0 {
        return random.choice(leaves).unwrap().into();
    }
    let mut words = random.choice(forms).unwrap().split('?');
    let first = words.next().unwrap().to_owned();
    words.fold(first, |text, word| text + &anything(random, depth - 1) + word)
}
