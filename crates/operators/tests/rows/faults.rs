//! GPUs that fail.

use warpmill_operators::Top;

use crate::common::{convert, explode};

#[test]
fn every_fault_of_the_gpu_is_survived() {
    let text = String::from_iter((0..200).map(|row| format!("k{},{row},\"[1,{row}]\"\n", row % 3)));
    let text = format!("k,x,list\n{text}");
    convert(&text).json().survives_faults();
    explode(&text, "list").survives_faults();
    let top = Top { column: "x".into(), rows: 2, smallest: true, by: Some("k".into()) };
    convert(&text).with(|case| case.query.top = Some(top)).survives_faults();
}
