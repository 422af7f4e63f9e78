//! The library, as a program that depends on it sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpmill::{Device, ErrorKind, GroupBy, Input, Resources, Value};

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
        assert_eq!(row(0), [Value::Text("07"), Value::Integer((1 << 64) - 2), Value::Missing]);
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
