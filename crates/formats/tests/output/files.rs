//! Parquet and Arrow files, and batches.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int16Type};
use arrow_array::*;
use arrow_cast::cast;
use arrow_schema::{DataType, Field, TimeUnit, UnionFields};
use column::{Kind, Names};
use fastrand::Rng;
use parquet::file::metadata::ParquetMetaDataReader;
use warpmill_formats::output::*;

use crate::common::*;
use crate::samples::{array, flat_types, nested_type};

const FILES: [Format; 2] = [PARQUET, Format::Arrow];

/// Every flat type, and some nested ones, with and without nulls.
fn fields(rng: &mut Rng) -> Vec<Field> {
    let mut types = flat_types();
    types.extend((0..90).map(|round| nested_type(rng, 1 + round % 3)));
    let mut fields = Vec::new();
    for data_type in types {
        if data_type != DataType::Null {
            fields.push(Field::new("x", data_type.clone(), false));
        }
        fields.push(Field::new("x", data_type, true));
    }
    fields
}

fn seeds(rng: &mut Rng, rows: usize) -> Vec<u64> {
    (0..rows).map(|_| rng.u64(..)).collect()
}

#[test]
fn every_type_reads_back() {
    let mut rng = Rng::with_seed(1);
    for field in fields(&mut rng) {
        let field = field.with_metadata(HashMap::from([("unit".to_owned(), "kg".to_owned())]));
        let values = array(&field, &seeds(&mut rng, 200), &mut rng);
        for format in &FILES {
            let table = read(format, write(format, &field, std::slice::from_ref(&values)).unwrap());
            assert_eq!(table.schema.field(0), &field, "{format:?}");
            assert_eq!(table.schema.metadata().get("pandas").unwrap(), "{}");
            assert_eq!(table.shown(0), shown(&values), "{format:?} {field}");
        }
    }
}

#[test]
fn the_bytes_do_not_depend_on_cuts_offsets_or_what_lies_under_nulls() {
    let mut rng = Rng::with_seed(2);
    for field in fields(&mut rng) {
        let count = rng.usize(1..300);
        let rows = seeds(&mut rng, count);
        let whole = [array(&field, &rows, &mut rng)];
        let mut parts = Vec::new();
        let mut rest = &rows[..];
        while !rest.is_empty() {
            let part = rest.split_off(..rng.usize(1..=rest.len().min(70))).unwrap();
            let offset = rng.usize(..20);
            let padded = [&seeds(&mut rng, offset), part, &seeds(&mut rng, 3)].concat();
            parts.push(array(&field, &padded, &mut rng).slice(offset, part.len()));
        }
        for format in [PARQUET, Format::Arrow, Format::Delimited(b','), Format::JsonLines] {
            let expected = write(&format, &field, &whole).unwrap();
            assert!(write(&format, &field, &parts).unwrap() == expected, "{format:?} {field}");
        }
    }
}

#[test]
fn groups_end_at_the_same_rows_whatever_the_layout_of_text() {
    let mut rng = Rng::with_seed(3);
    let mut text = |row: usize| (row % 7 != 3).then(|| "x".repeat(rng.usize(..2) * (row % 500)));
    let plain: ArrayRef = Arc::new(StringArray::from_iter((0..400_000).map(&mut text)));
    let field = field_of("x", &plain);
    for format in &FILES {
        let expected = write(format, &field, std::slice::from_ref(&plain)).unwrap();
        let keyed = DataType::Dictionary(DataType::Int16.into(), DataType::Utf8.into());
        for layout in [DataType::Utf8View, keyed] {
            let values = cast(&plain, &layout).unwrap();
            let parts = Vec::from_iter((0..40).map(|part| values.slice(part * 10_000, 10_000)));
            assert!(write(format, &field, &parts).unwrap() == expected, "{format:?} {layout}");
        }
    }
}

#[test]
fn batches_have_the_types_of_their_fields() {
    let views: ArrayRef = Arc::new(StringViewArray::from(vec![Some("a"), None, Some("")]));
    let fields = [Field::new("x", DataType::LargeUtf8, true)];
    let mut batches = Vec::new();
    let mut take = |batch| {
        batches.push(batch);
        Ok(())
    };
    send(Destination::Batches(&mut take), &fields, &[vec![views]], 1).unwrap();
    let expected = LargeStringArray::from(vec![Some("a"), None, Some("")]);
    assert_eq!(batches[1].column(0).as_string::<i64>(), &expected);
    assert!(batches[0].schema().metadata().contains_key("pandas"));
}

#[test]
fn own_columns_and_arrays_share_a_piece_that_a_limit_cuts() {
    let types = [
        OutputType::Own(Kind::Text),
        OutputType::Arrow(Field::new("", DataType::Int8, false).into()),
    ];
    let written = |format: &Format| {
        let style = Style::new(format.clone());
        let mut writer = Writer::new(&style, &Names::new(vec!["s".into(), "n".into()])).unwrap();
        writer.set_types(&types, vec![false; 2]);
        let mut piece = Piece::new(&types).empty_twin();
        piece.columns[0].push_text(b"a");
        piece.columns[0].push_empty_text();
        piece.columns[0].push_text(b"");
        piece.columns[0].push_empty_text();
        piece.columns[1].push_array(Arc::new(Int8Array::from(vec![1])));
        piece.columns[1].push_array(Arc::new(Int8Array::from(vec![2, 3, 4])));
        piece.rows = 4;
        let mut out = Vec::new();
        let mut sink =
            Sink::new(&writer, Destination::Bytes(&mut out, &style), Some(3), 1).unwrap();
        sink.push(Prepared::Piece(piece)).unwrap();
        sink.finish().unwrap();
        out
    };
    assert_eq!(written(&Format::Delimited(b',')), b"s,n\na,1\n\"\",2\n,3\n");
    let lines = "{\"s\":\"a\",\"n\":1}\n{\"s\":\"\",\"n\":2}\n{\"s\":null,\"n\":3}\n";
    assert_eq!(written(&Format::JsonLines), lines.as_bytes());
    for format in &FILES {
        let table = read(format, written(format));
        assert_eq!(table.shown(0), ["a", "", "NULL"]);
        assert_eq!(table.shown(1), ["1", "2", "3"]);
    }
}

#[test]
fn a_dictionary_grows_from_group_to_group() {
    let part = |word: &str| -> ArrayRef {
        Arc::new(DictionaryArray::<Int8Type>::from_iter(std::iter::repeat_n(word, 200_000)))
    };
    let parts = ["a", "b", "c", "a"].map(part);
    for format in &FILES {
        let table = read(format, write(format, &field_of("x", &parts[0]), &parts).unwrap());
        let mut runs = table.shown(0);
        assert_eq!(runs.len(), 800_000);
        runs.dedup();
        assert_eq!(runs, ["a", "b", "c", "a"]);
    }
}

#[test]
fn an_ordered_dictionary_keeps_its_order() {
    let grades = Arc::new(StringArray::from(vec!["low", "medium", "high"]));
    let values: ArrayRef = Arc::new(DictionaryArray::new(Int8Array::from(vec![2, 0]), grades));
    let field = field_of("x", &values).with_dict_is_ordered(true);
    for format in &FILES {
        let table = read(format, write(format, &field, std::slice::from_ref(&values)).unwrap());
        let entries = table.batches[0].column(0).as_any_dictionary().values();
        assert_eq!(shown(entries), ["low", "medium", "high"], "{format:?}");
        assert_eq!(table.shown(0), ["high", "low"]);
    }
}

#[test]
fn a_long_text_that_all_rows_share_is_stored_a_few_times() {
    let mut rng = Rng::with_seed(4);
    let text = String::from_iter((0..1 << 20).map(|_| rng.alphanumeric()));
    let entries = Arc::new(StringArray::from(vec![text]));
    let values: ArrayRef =
        Arc::new(DictionaryArray::new(Int32Array::from(vec![0; 10_000]), entries));
    for format in &FILES {
        let file = write(format, &field_of("x", &values), std::slice::from_ref(&values)).unwrap();
        assert!(file.len() < 25 << 20, "{format:?} {}", file.len());
        let rows = read(format, file).batches.iter().map(RecordBatch::num_rows).sum::<usize>();
        assert_eq!(rows, 10_000);
    }
}

#[test]
fn runs_stay_in_arrow_and_are_plain_in_parquet() {
    let ends = Int16Array::from(vec![2, 20_000, 30_000]);
    let runs =
        RunArray::<Int16Type>::try_new(&ends, &Int64Array::from(vec![Some(9), None, Some(10)]));
    let runs: ArrayRef = Arc::new(runs.unwrap());
    let field = field_of("x", &runs);
    let parts = [runs.slice(1, 29_999), runs.clone()];
    let expected = [&shown(&runs)[1..], &shown(&runs)].concat();
    for (format, data_type) in FILES.iter().zip([&DataType::Int64, runs.data_type()]) {
        let table = read(format, write(format, &field, &parts).unwrap());
        assert_eq!(table.schema.field(0).data_type(), data_type);
        assert_eq!(table.shown(0), expected);
    }
}

#[test]
fn seconds_become_milliseconds_in_parquet() {
    let seconds: ArrayRef =
        Arc::new(TimestampSecondArray::from(vec![Some(1), None]).with_timezone("+01:00"));
    let file = write(&PARQUET, &field_of("x", &seconds), std::slice::from_ref(&seconds)).unwrap();
    let table = read(&PARQUET, file);
    let expected = DataType::Timestamp(TimeUnit::Millisecond, Some("+01:00".into()));
    assert_eq!(table.schema.field(0).data_type(), &expected);
    assert_eq!(table.shown(0), shown(&seconds));
}

#[test]
fn a_union_goes_to_arrow_and_parquet_refuses_it() {
    let members = [Field::new("n", DataType::Int32, true), Field::new("s", DataType::Utf8, true)];
    let members = UnionFields::try_new([3, 5], members).unwrap();
    let numbers: ArrayRef = Arc::new(Int32Array::from(vec![Some(1), None, Some(3)]));
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["a", "b", "c"]));
    for offsets in [None, Some(vec![1, 0, 2].into())] {
        let children = vec![numbers.clone(), texts.clone()];
        let union = UnionArray::try_new(members.clone(), vec![5, 3, 5].into(), offsets, children);
        let parts: [ArrayRef; 1] = [Arc::new(union.unwrap())];
        let field = field_of("x", &parts[0]);
        let table = read(&Format::Arrow, write(&Format::Arrow, &field, &parts).unwrap());
        assert_eq!(table.shown(0), shown(&parts[0]));
        let error = write(&PARQUET, &field, &parts).unwrap_err().to_string();
        assert!(error.contains("Parquet cannot hold the column \"x\""), "{error}");
    }
}

#[test]
fn unsigned_bounds_are_in_their_own_order() {
    let values: ArrayRef = Arc::new(UInt32Array::from(vec![u32::MAX, 1]));
    let file = write(&PARQUET, &field_of("x", &values), &[values]).unwrap();
    let footer = ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(file)).unwrap();
    let statistics = footer.row_group(0).column(0).statistics().unwrap();
    assert_eq!(statistics.min_bytes_opt().unwrap(), 1u32.to_le_bytes());
    assert_eq!(statistics.max_bytes_opt().unwrap(), u32::MAX.to_le_bytes());
}

#[test]
fn what_cannot_be_written_is_an_error() {
    let gap: ArrayRef = Arc::new(Int32Array::from(vec![None, Some(1)]));
    let mut deep = Field::new("x", DataType::Int32, true);
    for _ in 0..150 {
        deep = Field::new_struct("x", vec![deep], true);
    }
    for format in &FILES {
        let required = Field::new("x", DataType::Int32, false);
        assert!(write(format, &required, std::slice::from_ref(&gap)).is_err());
        assert!(write(format, &deep, &[]).unwrap_err().to_string().contains("nests more than"));
    }
}
