//! Joins of Parquet whose unfiltered tables are scanned after the largest, and only for its keys.

use fastrand::Rng;

use super::harness::{Case, Setup};
use super::resident::of_parquet;
use super::{Script, gives_on_each_device};

/// A row's id, and the id of its partner in the next table. Either may be missing.
type Row = [Option<usize>; 2];

/// Sales, their shops and the towns of those.
const SIZES: [(&str, usize); 3] = [("sales", 900), ("shops", 300), ("towns", 60)];
const JOIN: &str = "select sales.id as sale, shops.id as shop, towns.next as region
                    from towns join shops on shops.next = towns.id join sales on sales.next = shops.id";

fn case_of(text: &str, tables: &[Vec<Row>; 3]) -> Case<Script> {
    let cell = |cell: Option<usize>| cell.map(|id| id.to_string()).unwrap_or_default();
    let mut files = Vec::new();
    for ((name, _), rows) in SIZES.into_iter().zip(tables) {
        let lines = rows.iter().map(|&[id, next]| format!("{},{},x\n", cell(id), cell(next)));
        files.push((name, format!("id,next,note\n{}", String::from_iter(lines))));
    }
    of_parquet(text, &files)
}

/// Some keys are missing, some repeat, and some have no partner.
fn random_tables(random: &mut Rng) -> [Vec<Row>; 3] {
    SIZES.map(|(_, rows)| {
        let mut key = |below: usize| (random.u8(..10) > 0).then(|| random.usize(..below));
        Vec::from_iter((0..rows).map(|_| [key(rows), key(rows / 3)]))
    })
}

fn plain_join([sales, shops, towns]: &[Vec<Row>; 3], limit: usize) -> String {
    let is_partner = |row: &Row, other: &Row| row[1].is_some() && row[1] == other[0];
    let mut lines = String::from("sale,shop,region\n");
    for town in towns {
        for shop in shops.iter().filter(|shop| is_partner(shop, town)) {
            for sale in sales.iter().filter(|sale| is_partner(sale, shop)) {
                if let Some(id) = sale[0].filter(|&id| id < limit) {
                    let region = town[1].map(|id| id.to_string()).unwrap_or_default();
                    lines += &format!("{id},{},{region}\n", shop[0].unwrap());
                }
            }
        }
    }
    lines
}

#[test]
fn a_join_has_its_rows_in_their_order_whichever_scans_wait() {
    emulator::fuzz(12, |random, _| {
        let tables = random_tables(random);
        let limit = random.choice([0, 10, 60, 900]).unwrap();
        let case = case_of(&format!("{JOIN} where sales.id < {limit}"), &tables);
        gives_on_each_device(&case, &plain_join(&tables, limit));
    });
}

/// The rows that each scan gives on the CPU, in the order of the scans.
fn scanned_rows(condition: &str) -> Vec<usize> {
    let tables = SIZES.map(|(_, rows)| (0..rows).map(|id| [Some(id), Some(id / 5)]).collect());
    let case = case_of(&format!("explain analyze {JOIN} where {condition}"), &tables);
    let (steps, _) = case.run(&Setup::on(None)).unwrap();
    let scans = steps.lines().filter(|step| step.contains("scan "));
    scans.map(|step| step.rsplit(',').nth(2).unwrap().parse().unwrap()).collect()
}

#[test]
fn the_rows_that_a_filter_leaves_thin_out_the_smaller_tables_in_turn() {
    assert_eq!(scanned_rows("sales.id < 30"), [30, 6, 2]);
}

#[test]
fn the_filter_of_a_small_table_thins_out_the_larger_ones_in_turn() {
    assert_eq!(scanned_rows("towns.id < 2"), [2, 10, 50]);
}

#[test]
fn many_keys_make_no_filter_for_a_small_table() {
    assert_eq!(scanned_rows("sales.id < 800"), [800, 300, 60]);
}
