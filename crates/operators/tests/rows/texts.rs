//! The functions on text, beside plain Rust.

use fastrand::Rng;

use crate::common::{Case, Setup, convert};

/// The GPU changes the case of all these itself.
const EASY_LETTERS: [&str; 12] = ["a", "b", "A", "B", " ", "é", "É", "ж", "Ж", "語", "Ａ", "🙂"];
/// These change their length with their case, or depend on their neighbours.
const HARD_LETTERS: [&str; 6] = ["ß", "Σ", "İ", "\u{212A}", "ſ", "𐐀"];

fn word(random: &mut Rng, letters: &[&str], most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| *random.choice(letters).unwrap()).collect()
}

fn like(text: &[char], pattern: &[char]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        (['%', rest @ ..], _) => (0..=text.len()).any(|taken| like(&text[taken..], rest)),
        ([own, rest @ ..], [first, others @ ..]) => {
            (*own == '_' || own == first) && like(others, rest)
        }
        (_, []) => false,
    }
}

/// Expressions over `t` and `u`, each with its value on one row.
fn values(t: &str, u: &str, part: &str, pattern: &str) -> Vec<(String, String)> {
    let is_like = |text: &str, pattern: &str| {
        like(&Vec::from_iter(text.chars()), &Vec::from_iter(pattern.chars())).to_string()
    };
    let lower = t.to_lowercase();
    let upper = t.to_uppercase();
    vec![
        ("lower(t)".into(), lower.clone()),
        ("upper(t) || '-' || u || length(u)".into(), format!("{upper}-{u}{}", u.chars().count())),
        ("u || (lower(t) || u)".into(), format!("{u}{lower}{u}")),
        (format!("replace(t, '{part}', u)"), t.replace(part, u)),
        ("replace(lower(t), u, '<>')".into(), lower.replace(u, "<>")),
        (format!("t like '{pattern}'"), is_like(t, pattern)),
        (format!("lower(t) like '{pattern}'"), is_like(&lower, pattern)),
        (format!("upper(t) like upper('{pattern}')"), is_like(&upper, &pattern.to_uppercase())),
        (format!("contains(t, '{part}')"), t.contains(part).to_string()),
        (format!("starts_with(upper(t), '{part}')"), upper.starts_with(part).to_string()),
        (format!("ends_with(t, '{part}')"), t.ends_with(part).to_string()),
        ("contains(lower(t), u)".into(), lower.contains(u).to_string()),
        ("starts_with(t, u)".into(), t.starts_with(u).to_string()),
        ("ends_with(t, u)".into(), t.ends_with(u).to_string()),
    ]
}

/// A case with random rows of these letters, and its output.
fn random_case(seed: u64, letters: &[&str]) -> (Case, String) {
    let random = &mut Rng::with_seed(seed);
    // With few letters, texts often match.
    let mut letters = Vec::from_iter((0..4).map(|_| *random.choice(letters).unwrap()));
    letters.retain(|letter| *letter != " ");
    letters.push("a");
    let part = word(random, &letters, 2);
    let pattern = word(random, &[&letters[..], &["%", "%", "%", "_"]].concat(), 4);

    let mut table = String::from("t,u,padding\n");
    let mut expected = String::new();
    for _ in 0..60 {
        let t = word(random, &letters, 6);
        let u = word(random, &letters, 2);
        table += &format!("{t},{u},some more room\n");
        let row = values(&t, &u, &part, &pattern).into_iter().map(|(_, value)| value);
        expected += &(Vec::from_iter(row).join(",") + "\n");
    }
    let exprs = values("", "", &part, &pattern).into_iter().enumerate();
    let (columns, names): (Vec<_>, Vec<_>) =
        exprs.map(|(at, (expr, _))| (format!("{expr} as v{at}"), format!("v{at}"))).unzip();
    (convert(table).select(&columns.join(", ")), names.join(",") + "\n" + &expected)
}

#[test]
fn the_gpu_agrees_with_plain_rust() {
    for seed in 0..25 {
        let (case, expected) = random_case(seed, &EASY_LETTERS);
        let case = case.runs_on_the_gpu();
        for device in emulator::devices().into_iter().map(Some).chain([None]) {
            assert_eq!(case.run(&Setup::on(device)).unwrap().0, expected, "{:?}", case.query);
        }
    }
}

#[test]
fn hard_letters_are_left_to_the_cpu() {
    for seed in 0..12 {
        let (case, expected) = random_case(seed, &[&HARD_LETTERS[..], &["k", "S"]].concat());
        for device in emulator::devices().into_iter().map(Some).chain([None]) {
            assert_eq!(case.run(&Setup::on(device)).unwrap().0, expected, "{:?}", case.query);
        }
    }
}

/// The CPU has the `regex` crate, and the GPU a table of states.
#[test]
fn regular_expressions_match_alike_on_each_device() {
    let pieces = [
        "a",
        "b",
        "é",
        "Ж",
        ".",
        "a*",
        "(a|b )+",
        "[^a]",
        "^",
        "$",
        "\\s",
        "(?i)",
        "(?-u:\\b)",
        "B?",
        "\\w",
        "\\b",
        "(|ab)",
        "a.{12}",
    ];
    for seed in 0..16 {
        let random = &mut Rng::with_seed(seed);
        let rows = String::from_iter((0..50).map(|_| word(random, &EASY_LETTERS, 20) + "x,1\n"));
        // The last pieces may leave rows to the CPU.
        let is_easy = seed % 2 == 0;
        let pieces = if is_easy { &pieces[..14] } else { &pieces[..] };
        let mut test = |at| format!("regexp_matches(t, '{}') as v{at}", word(random, pieces, 4));
        let columns = Vec::from_iter((0..4).map(&mut test)).join(", ");
        let case = convert(format!("t,n\n{rows}")).select(&columns);
        let case = if is_easy { case.runs_on_the_gpu() } else { case };
        let (expected, _) = case.run(&Setup::on(None)).unwrap();
        for device in emulator::devices() {
            assert_eq!(case.run(&Setup::on(Some(device))).unwrap().0, expected, "{columns}");
        }
    }
}

#[test]
fn a_text_that_is_not_utf8_keeps_its_case() {
    let case = convert(b"n,t\n1,FINAL \xE9\n2,FINAL\n3,final \xE9\n4,\n").select("n");
    let case = case.with(|case| case.options.encoding = Some("utf-8".into()));
    case.clone().filter("lower(t) like '%final%'").gives("n\n2\n3\n");
    case.filter("t like 'FIN%'").runs_on_the_gpu().gives("n\n1\n2\n");
}

#[test]
fn a_text_that_outgrows_its_room_is_left_to_the_cpu() {
    let long = "x".repeat(100);
    let case = convert("t\naa\nb\n").select(&format!("replace(t, 'a', '{long}') as v"));
    case.gives(&format!("v\n{long}{long}\nb\n"));
}

/// Results are remembered while texts repeat, and not for long where they all differ.
#[test]
fn a_regular_expression_gives_each_row_its_own_result() {
    let columns = r"regexp_extract(t, '(\d+)-(\d+)', 2) as a, regexp_extract(t, '(\d+)-(\d+)', g) as b,
                    regexp_replace(t, '-', g) as c";
    for different in [7, 9000, 40_000] {
        let mut rows = String::from("t,g\n");
        let mut expected = String::from("a,b,c\n");
        for row in 0..40_000 {
            let parts = [row % different, row % different % 13];
            let group = row % 3 % 2 + 1;
            rows += &format!("x{}-{},{group}\n", parts[0], parts[1]);
            expected += &format!("{},{},x{}{group}{0}\n", parts[1], parts[group - 1], parts[0]);
        }
        let case = convert(rows).select(columns);
        assert!(case.run(&Setup::on(None)).unwrap().0 == expected, "{different} texts");
    }
}
