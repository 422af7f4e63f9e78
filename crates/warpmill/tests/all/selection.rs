//! `kth`, `quantile`, `top` and `stats` as commands, and selection from arrays in the library.

use warpmill::select::{Nans, Order, Selector, Values};
use warpmill::{Device, ErrorKind, Method, Resources};

use crate::common::*;

#[test]
fn each_command_takes_its_flags() {
    for device in devices() {
        let run = |line: &str| {
            output(&Vec::from_iter(line.split(' ').chain(["--device", device])), SALES)
        };
        assert_eq!(
            run("quantile total .5,1 --method lower"),
            "quantile,value\n0.5,0.2\n1.0,7.25\n"
        );
        assert_eq!(run("quantile total 0.5 --where total<1 -s value"), "value\n0.15\n");
        assert_eq!(run("kth total 2,1 --largest --limit 1"), "k,value\n2,4.0\n");
        assert_eq!(run("top total 1 --smallest --by town -x town"), "total\n0.1\n7.25\n4\n");
        assert_eq!(
            run("stats --limit 1 --template {column}:{missing}:{common}"),
            "town:1:Bonn (2), Köln (1)\n"
        );
    }
}

#[test]
fn a_rank_out_of_range_gives_the_range() {
    refuses(&["kth", "total", "5"], SALES, 1, "K is 5, but it must be from 1 to 4");
    refuses(&["kth", "total", "0"], "", 2, "K is 0, but it must be from 1 to the number of values");
    refuses(&["kth", "total", "-1"], "", 2, "a whole number from 1");
    refuses(&["top", "total", "0"], SALES, 2, "a whole number from 1");
    refuses(&["top", "total", "sales.csv"], "", 2, "K is \"sales.csv\"");
    refuses(&["quantile", "total", "0.5,95"], "", 2, "P is 95, but it must be from 0 to 1");
    refuses(&["quantile", "total", "95%"], "", 2, "a number from 0 to 1");
    refuses(&["quantile", "total", "0.5", "--method", "best"], "", 2, "averaged_inverted_cdf");
    refuses(
        &["quantile", "town", "0.5"],
        SALES,
        1,
        "line 2, column 1 (\"town\"): \"Bonn\" is not a number",
    );
}

#[test]
fn arrays_are_selected_from_on_every_device() {
    let values = Vec::from_iter((0..600_000u32).map(|at| at.wrapping_mul(7919) % 1000));
    for device in devices() {
        let resources =
            Resources::new().device(device.parse().unwrap()).threads(2).gpu_memory(2 << 20);
        let mut selector = Selector::new(&resources).unwrap();
        let values = Values::new(&values);
        assert_eq!(selector.kth(values, &[600, 601], Order::Largest).unwrap(), [999, 998]);
        let parts = values.segments(&[0, 1, 1, 1001]).unwrap();
        let medians = selector.quantiles(parts, &[0.5], Method::Midpoint, Nans::Skip).unwrap();
        assert_eq!(format!("{medians:?}"), "[0.0, NaN, 499.5]");
        assert_eq!(selector.top(parts, 1, Order::Smallest).unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn values_on_a_gpu_are_not_read_by_the_cpu() {
    let mut selector = Selector::new(&Resources::new().device(Device::Cpu)).unwrap();
    // SAFETY: there are no values.
    let values = unsafe { Values::<f32>::on_gpu(0, 256, 0) };
    let error = selector.kth(values, &[1], Order::Smallest).unwrap_err();
    assert_eq!(error.to_string(), "the values are on gpu:0, but the device is cpu");
}

#[test]
fn a_constant_is_not_taken_for_a_column() {
    let text = "x,2024\n1,5\n2,6\n";
    refuses(&["quantile", "2", "0.5", "-n"], "1,5\n", 2, "column 2 is named \"c2\"");
    refuses(&["top", "1", "1"], text, 2, "COLUMN is the constant 1, and uses no column");
    refuses(&["top", "x", "1", "--by", "2"], text, 2, "a key is the constant 2");
    refuses(&["groupby", "1", "count(*)"], text, 2, "column 1 is named \"x\"");
    refuses(&["kth", "2025", "1"], text, 2, "the columns are \"x\", \"2024\"");
    refuses(&["kth", "'x'", "1"], text, 2, "a name goes in double quotes");
    assert_eq!(output(&["kth", "2024", "1"], text), "k,value\n1,5\n");
    assert_eq!(output(&["top", "2024", "1", "--by", "2024"], text), text);
    assert_eq!(output(&["groupby", "1 as k", "count(*) as n"], text), "k,n\n1,2\n");
}

#[test]
fn either_end_can_be_named_but_not_both() {
    assert_eq!(output(&["kth", "x", "1", "--smallest"], "x\n2\n1\n"), "k,value\n1,1\n");
    assert_eq!(output(&["top", "x", "1", "--largest"], "x\n1\n2\n"), "x\n2\n");
    for command in ["kth", "top"] {
        refuses(&[command, "x", "1", "--largest", "--smallest"], "", 2, "cannot be used with");
    }
}

#[test]
fn p_is_the_decimal_that_was_typed() {
    let table = format!("x\n{}", String::from_iter((101..=200).map(|x| format!("{x}\n"))));
    for device in devices() {
        let quantile = |p: &str, method: &str| {
            output(&["quantile", "x", p, "--method", method, "--device", device], &table)
        };
        assert_eq!(quantile("0.07,7e-2", "inverted_cdf"), "quantile,value\n0.07,107\n0.07,107\n");
        assert_eq!(quantile("0.07", "averaged_inverted_cdf"), "quantile,value\n0.07,107.5\n");
        assert_eq!(quantile("0.575", "closest_observation"), "quantile,value\n0.575,158\n");
        // The nearest double to this is that of 0.07.
        let long = "0.07000000000000000001";
        assert_eq!(quantile(long, "inverted_cdf"), format!("quantile,value\n{long},108\n"));
        let within = "quantile(x, 0.07) as a, quantile(x, 0.07000000000000001) as b";
        assert_eq!(
            output(&["agg", within, "--device", device], &table),
            "a,b\n107.93,107.93000000000000099\n"
        );
    }
    refuses(&["quantile", "x", "1.00000000000000000001"], &table, 2, "from 0 to 1");
}

#[test]
fn methods_that_jump_do_so_at_the_decimal() {
    // Of 1 to 101, each whole percent falls on a value, and of 1 to 100 just after one.
    let percents = Vec::from_iter((1..100).map(|percent| format!("0.{percent:02}"))).join(",");
    for (method, count, excess) in [
        ("lower", 101, 1.0),
        ("higher", 101, 1.0),
        ("nearest", 101, 1.0),
        ("midpoint", 101, 1.0),
        ("inverted_cdf", 100, 0.0),
        ("closest_observation", 100, 0.0),
        ("averaged_inverted_cdf", 100, 0.5),
    ] {
        let table = format!("x\n{}", String::from_iter((1..=count).map(|x| format!("{x}\n"))));
        let line = ["quantile", "x", &percents, "--method", method, "--template", "{value}"];
        let values = output(&line, table);
        let found = Vec::from_iter(values.lines().map(|value| value.parse::<f64>().unwrap()));
        let expected = Vec::from_iter((1..100).map(|percent| f64::from(percent) + excess));
        assert_eq!(found, expected, "{method}");
    }
}
