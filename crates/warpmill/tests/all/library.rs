//! The library, as a program that depends on it sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_array::ffi_stream::RecordBatchStreamReader;
use warpmill::{Convert, Device, ErrorKind, GroupBy, Input, Resources, Value};

fn text(text: &'static str) -> Input {
    Input::new().reader("sales", text.as_bytes())
}

fn each_device() -> impl Iterator<Item = Resources> {
    let gpu = emulator::real_gpu().map(|_| Device::Gpu(0));
    [Device::Auto, Device::Cpu].into_iter().chain(gpu).map(|device| Resources::new().device(device))
}

#[test]
fn values_have_their_types() {
    for resources in each_device() {
        let input = text("k,a,b\n07,9223372036854775807,\n07,9223372036854775807,\n,1,0.5\n");
        let table = GroupBy::new("k", "sum(a), mean(b) as b").run(input, &resources).unwrap();
        assert_eq!(table.columns(), ["k", "sum(a)", "b"]);
        assert_eq!(table.len(), 2);
        let row = |row| [0, 1, 2].map(|column| table.value(row, column));
        assert_eq!(
            row(0),
            [Value::Text("07".into()), Value::Integer((1 << 64) - 2), Value::Missing]
        );
        assert_eq!(row(1), [Value::Missing, Value::Integer(1), Value::Float(0.5)]);
    }
}

#[test]
fn errors_tell_their_kind_and_place() {
    for resources in each_device() {
        let fail =
            |aggregates, input| GroupBy::whole(aggregates).run(input, &resources).unwrap_err();
        let error = fail("sum(b)", text("a,b\n\"x\ny\",1\nz,soon\n"));
        assert_eq!(
            (error.kind(), error.file(), error.line(), error.column()),
            (ErrorKind::Data, Some("sales"), Some(4), Some(2))
        );
        assert_eq!(fail("sum(", text("a\n")).kind(), ErrorKind::Usage);
        let error = fail("count(*)", Input::new().path("absent.csv"));
        assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
    }
}

#[test]
fn progress_is_reported() {
    let done = Arc::new(AtomicU64::new(0));
    let seen = done.clone();
    let resources = Resources::new().threads(1).progress(move |bytes, total| {
        assert_eq!(total, None);
        seen.store(bytes, Relaxed);
    });
    let table = GroupBy::whole("count(*)").run(text("a\n1\n2\n"), &resources).unwrap();
    assert_eq!((table.value(0, 0), done.load(Relaxed)), (Value::Integer(2), 4));
}

#[test]
fn rows_come_as_batches_and_an_error_comes_last() {
    for resources in each_device() {
        let input = text("d,t,b\n1970-01-03,1970-01-01 00:00:01Z,true\nragged\n");
        let mut batches = Convert::new().batches(input, &resources).unwrap();
        let batch = batches.next().unwrap().unwrap();
        let row = [0, 1, 2].map(|column| batch.value(0, column));
        assert_eq!(row, [Value::Date(2), Value::Timestamp(1_000_000), Value::Bool(true)]);
        assert_eq!(batches.next().unwrap().unwrap_err().line(), Some(3));
        assert!(batches.next().is_none());
        assert_eq!(
            Convert::new().select("z").batches(text("a\n"), &resources).unwrap_err().kind(),
            ErrorKind::Data
        );
    }
}

#[test]
fn any_arrow_library_can_take_a_result() {
    let input = text("k,a,b\nx,9223372036854775807,1\nx,9223372036854775807,2\n");
    let table = GroupBy::new("k", "sum(a), sum(b), mean(b)").run(input, &Resources::new()).unwrap();
    let mut stream = table.into_batches().unwrap().into_c_stream();
    // SAFETY: the type has the layout of the interface's struct.
    let mut reader =
        unsafe { RecordBatchStreamReader::from_raw((&raw mut stream).cast()) }.unwrap();
    let batch = reader.next().unwrap().unwrap();
    let types = Vec::from_iter(batch.columns().iter().map(|column| column.data_type().to_string()));
    assert_eq!(types, ["Utf8", "Decimal128(38, 0)", "Int64", "Float64"]);
    assert!(batch.num_rows() == 1 && reader.next().is_none());
}
