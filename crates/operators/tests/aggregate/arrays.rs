//! NumPy's files. As files they are selected from directly, and as pipes they are read as tables.

use column::rank::Rank;

use crate::common::{ask, select};

fn npy(descr: &str, fortran: &str, shape: &str, bytes: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), bytes].concat()
}

#[test]
fn a_float_stands_for_its_shortest_decimal_and_nan_is_missing() {
    let file =
        npy("'<f4'", "False", "5,", bytemuck::cast_slice(&[0.2f32, f32::NAN, -0.0, 0.1, 7.0]));
    select(&file, "c1", &[Rank::linear(0.5).unwrap(), Rank::linear(0.0).unwrap()])
        .gives("quantile,value\n0.5,0.15\n0.0,0.0\n");
    select(&file, "c1", &[Rank::Largest(1)]).gives("k,value\n1,7.0\n");
    select(&file, "c1", &[Rank::Largest(5)]).fails("1.csv: K is 5, but it must be from 1 to 4");
    select(&file, "c1 * 2", &[Rank::Largest(1)]).gives("k,value\n1,14.0\n");
    assert_eq!(
        select(&file, "x", &[Rank::Largest(1)]).everywhere().unwrap_err(),
        "1.csv: there is no column \"x\"; the columns are \"c1\""
    );
}

#[test]
fn every_layout_gives_the_same_columns() {
    let by_row = [32767i16, 1, 5, -1, 2, 6];
    let by_column = [32767i16, -1, 1, 2, 5, 6];
    let files = [
        npy("'<i2'", "False", "2, 3", bytemuck::cast_slice(&by_row)),
        npy("'<i2'", "True", "2, 3", bytemuck::cast_slice(&by_column)),
        npy("'>i2'", "False", "2, 3", by_row.map(i16::to_be_bytes).as_flattened()),
    ];
    for file in files {
        select(&file, "c1", &[Rank::linear(0.5).unwrap()]).gives("quantile,value\n0.5,16383.0\n");
        select(&file, "c3", &[Rank::Smallest(2)]).gives("k,value\n2,6\n");
        ask(&file, "c2", "sum(c3)").gives("c2,sum(c3)\n1,5\n2,6\n");
    }
    ask(npy("'|b1'", "False", "3,", &[1, 0, 1]), "", "sum(c1)").gives("sum(c1)\n2\n");
    ask(npy("'<f2'", "False", "", &[0, 0x3E]), "", "sum(c1)").gives("sum(c1)\n1.5\n");
    select(npy("'<f8'", "False", "0,", &[]), "c1", &[Rank::linear(0.5).unwrap()])
        .gives("quantile,value\n0.5,\n");
}

#[test]
fn a_long_array_is_read_in_pieces() {
    let values = Vec::from_iter((0..140_000u32).rev());
    let file = npy("'<u4'", "False", "70000, 2", bytemuck::cast_slice(&values));
    let case = select(file, "c2", &[1, 40_000, 70_000].map(Rank::Smallest));
    for piped in [false, true] {
        let setup = crate::common::Setup { piped, ..crate::common::Setup::on(None) };
        assert_eq!(case.run(&setup).unwrap().0, "k,value\n1,0\n40000,79998\n70000,139998\n");
    }
}

#[test]
fn what_is_no_table_of_numbers_is_named() {
    let refused = |file: Vec<u8>, cause: &str| {
        select(file, "c1", &[Rank::Smallest(1)])
            .fails(&format!("1.csv: cannot read it as a NumPy array: {cause}"));
    };
    refused(
        npy("'<f8'", "False", "3,", &[0; 20]),
        "its shape takes 24 bytes, but 20 follow the header",
    );
    refused(npy("'<f8'", "False", "1, 1, 1", &[0; 8]), "it has 3 dimensions");
    refused(npy("'<c16'", "False", "1,", &[0; 16]), "its type is '<c16', not a number or a bool");
    refused(npy("'|O'", "False", "1,", &[0; 8]), "its type is '|O'");
    refused(npy("[('a', '<i4')]", "False", "1,", &[0; 4]), "it holds records with fields");
    refused(npy("'<f8'", "False", "18446744073709551615, 9", &[]), "its shape is too large");
    refused(b"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF".into(), "its header is cut short");
    for length in [9, 40, 127] {
        refused(npy("'<f8'", "False", "0,", &[])[..length].into(), "its header is cut short");
    }
    refused(
        [&b"\x93NUMPY\x01\x00\xFF\xFF"[..], &[b' '; 70_000]].concat(),
        "its header is longer than 10000 bytes",
    );
}
