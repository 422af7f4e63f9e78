//! The conditions that have shortcuts, beside plain loops: on groups, on a value that is tested again and again, and
//! on the values of a subquery.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::case_of;
use super::harness::Setup;

type Test = (&'static str, fn(Ordering) -> bool);

const TESTS: [Test; 6] = [
    ("<", Ordering::is_lt),
    ("<=", Ordering::is_le),
    ("=", Ordering::is_eq),
    ("<>", Ordering::is_ne),
    (">=", Ordering::is_ge),
    (">", Ordering::is_gt),
];

/// A table of the rows' numbers `id`, and one more column `x`.
fn table_of(cells: impl IntoIterator<Item = Option<impl ToString>>) -> String {
    let mut csv = String::from("id,x\n");
    for (id, cell) in cells.into_iter().enumerate() {
        csv += &format!("{id},{}\n", cell.map(|own| own.to_string()).unwrap_or_default());
    }
    csv
}

/// Checks a query of one column of numbers. The first rounds run on every device.
fn check(text: &str, tables: &[(&str, String)], round: u64, expected: &[usize]) {
    let case = case_of(text, tables);
    let found = match round {
        ..4 => case.everywhere().unwrap(),
        _ => case.run(&Setup::on(None)).unwrap().0,
    };
    let lines = found.lines().skip(1).filter(|line| !line.starts_with("! "));
    let numbers = Vec::from_iter(lines.map(|line| line.parse::<usize>().unwrap()));
    assert_eq!(numbers, expected, "{text}\n{tables:?}");
}

fn decimal(thousandths: i128) -> String {
    let sign = if thousandths < 0 { "-" } else { "" };
    let digits = format!("{}.{:03}", thousandths.abs() / 1000, thousandths.abs() % 1000);
    format!("{sign}{}", digits.trim_end_matches('0').trim_end_matches('.'))
}

/// Mostly halves, so that sums often equal a constant. Others have more places, or overflow a word together.
fn random_thousandths(random: &mut Rng) -> i128 {
    match random.u8(..20) {
        0 => random.i128(-999..999),
        1 | 2 => random.choice([-9, 9, 9]).unwrap() * 10i128.pow(20),
        _ => 500 * random.i128(-3..5),
    }
}

/// An aggregate, and its thousandths as a fraction, given a group's number of rows and its values.
type Aggregate = (&'static str, fn(i128, &[i128]) -> Option<(i128, i128)>);

const AGGREGATES: [Aggregate; 5] = [
    ("count(*)", |rows, _| Some((1000 * rows, 1))),
    ("count(x)", |_, values| Some((1000 * values.len() as i128, 1))),
    ("count(distinct x)", |_, values| Some((1000 * BTreeSet::from_iter(values).len() as i128, 1))),
    ("sum(x)", |_, values| (!values.is_empty()).then(|| (values.iter().sum(), 1))),
    ("avg(x)", |_, values| {
        (!values.is_empty()).then(|| (values.iter().sum(), values.len() as i128))
    }),
];

#[test]
fn groups_pass_a_comparison_as_their_exact_values_do() {
    const GROUPS: usize = 60;
    emulator::fuzz(150, |random, round| {
        let rows = random.usize(80..200);
        let cells = Vec::from_iter(
            (0..rows).map(|_| (random.u8(..4) > 0).then(|| random_thousandths(random))),
        );
        let mut groups = BTreeMap::<usize, (i128, Vec<i128>)>::new();
        for (id, cell) in cells.iter().enumerate() {
            let (rows, values) = groups.entry(id % GROUPS).or_default();
            *rows += 1;
            values.extend(cell);
        }

        let (call, value_of) = random.choice(AGGREGATES).unwrap();
        let (sign, holds) = random.choice(TESTS).unwrap();
        let constant = random_thousandths(random);
        let mut expected = Vec::new();
        for (key, (rows, values)) in groups {
            if let Some((top, bottom)) = value_of(rows, &values)
                && holds(top.cmp(&(constant * bottom)))
            {
                expected.push(key);
            }
        }
        let text = format!(
            "select id % {GROUPS} from t group by 1 having {call} {sign} {} order by 1",
            decimal(constant)
        );
        let table = table_of(cells.iter().map(|cell| cell.map(decimal)));
        check(&text, &[("t", table)], round, &expected);
    });
}

/// A condition on a word `x`, and whether it is true of a row's number and word.
type Condition = (&'static str, fn(usize, &str) -> bool);

const REPEATING: [Condition; 6] = [
    ("left(x, 1) in ('a', 'c')", |_, word| word.starts_with(['a', 'c'])),
    ("left(x, 1) not in ('a', 'c', 'B')", |_, word| !word.starts_with(['a', 'c', 'B'])),
    // The shorter value is the start of the longer one.
    ("(lower(x) = 'b' or length(lower(x)) = 3 or lower(x) = 'cc')", |_, word| {
        word.len() == 3 || ["b", "cc"].contains(&word.to_lowercase().as_str())
    }),
    ("(id + length(x)) % 7 not between 2 and 4", |id, word| {
        !(2..=4).contains(&((id + word.len()) % 7))
    }),
    ("(length(x) in (1, 2) and id % 3 in (0, 1) or length(x) = 3)", |id, word| {
        word.len() == 3 || id % 3 < 2
    }),
    ("case length(x) when 1 then id when 2 then length(x) else 1 end % 2 = 0", |id, word| {
        word.len() == 2 || word.len() == 1 && id % 2 == 0
    }),
];

#[test]
fn a_value_that_is_tested_again_is_the_same() {
    emulator::fuzz(60, |random, round| {
        let mut words = Vec::new();
        for _ in 0..50 {
            let letters = (0..random.usize(1..=3)).map(|_| random.choice(['a', 'B', 'c']).unwrap());
            let word = String::from_iter(letters);
            words.push((random.u8(..8) > 0).then_some(word));
        }
        let chosen = [(); 2].map(|()| random.choice(REPEATING).unwrap());
        let passes = |&id: &usize| {
            words[id].as_ref().is_some_and(|word| chosen.iter().any(|(_, holds)| holds(id, word)))
        };
        let expected = Vec::from_iter((0..words.len()).filter(passes));
        let text = format!(
            "select id from t where x is not null and ({} or {})",
            chosen[0].0, chosen[1].0
        );
        check(&text, &[("t", table_of(words.iter().map(Option::as_ref)))], round, &expected);
    });
}

/// A condition, and whether it is true of a row's number and the answer of `in`.
type Membership = (&'static str, fn(usize, Option<bool>) -> bool);

const MEMBERSHIPS: [Membership; 4] = [
    ("t.x in (select x from u)", |_, answer| answer == Some(true)),
    ("t.x not in (select x from u)", |_, answer| answer == Some(false)),
    ("(t.x in (select x from u) or t.id < 9)", |id, answer| answer == Some(true) || id < 9),
    ("(t.x in (select x from u)) is null", |_, answer| answer.is_none()),
];

#[test]
fn the_values_of_a_subquery_leave_out_only_rows_that_fail() {
    const THIRDS: &str = "(from t where id % 3 > 0) kept";
    emulator::fuzz(120, |random, round| {
        // A filter of keys cannot tell those apart that differ by a large power of two.
        let mut keys = |count: usize, missing: u8| {
            let mut key = || random.i64(-3..9) + (random.i64(0..2) << 30);
            let keys = Vec::from_iter((0..count).map(|_| Some(key())));
            Vec::from_iter(keys.into_iter().map(|key| key.filter(|_| random.u8(..20) >= missing)))
        };
        let outer = keys(40, 3);
        let listed = keys(round as usize % 7, 2);
        let answer = |key: Option<i64>| match key {
            _ if listed.is_empty() => Some(false),
            Some(_) if listed.contains(&key) => Some(true),
            Some(_) if !listed.contains(&None) => Some(false),
            _ => None,
        };
        let (condition, holds) = random.choice(MEMBERSHIPS).unwrap();
        // A join's keys thin out that scan too, unless a limit counts its rows.
        let texts = [
            format!("select id from t where {condition} and id % 3 > 0"),
            format!("select t.id from {THIRDS} join t on t.id = kept.id where {condition}"),
            format!("select id from {THIRDS} join (from t where {condition} limit 20) using (id)"),
        ];
        let form = random.usize(..texts.len());
        let passing = (0..outer.len()).filter(|&id| holds(id, answer(outer[id])));
        let limit = if form == 2 { 20 } else { usize::MAX };
        let expected = Vec::from_iter(passing.take(limit).filter(|id| id % 3 > 0));
        let text = format!("{} order by 1", texts[form]);
        let tables = [("t", table_of(outer.clone())), ("u", table_of(listed.clone()))];
        check(&text, &tables, round, &expected);
    });
}
