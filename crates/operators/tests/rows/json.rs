//! JSON as input, beside serde_json.

use fastrand::Rng;
use formats::output::Format;
use serde_json::{Map, Value, json};

use crate::common::{Case, Setup, compressed, convert, explode};

/// More than a head samples, so that what follows comes late.
fn many(line: &str) -> String {
    format!("{line}\n").repeat(300_000 / line.len())
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let present = members.iter().filter(|(_, value)| !value.is_null());
            present.map(|(name, value)| (name.clone(), without_nulls(value))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

fn rows_of(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| without_nulls(&serde_json::from_str(line).expect(line))).collect()
}

#[test]
fn columns_are_all_keys_in_the_order_in_which_they_come() {
    let text = r#"{"b":1,"a":"x"}
{"a":"","c":true,"b":null}
{}
{"b":2,"b":3,"\u0061":"\u00e9\ud83d\ude00\"\n"}
"#;
    convert(text).json().gives(
        r#"{"b":1,"a":"x","c":null}
{"b":null,"a":"","c":true}
{"b":null,"a":null,"c":null}
{"b":3,"a":"é😀\"\n","c":null}
"#,
    );
}

#[test]
fn the_ways_of_saving_a_table_give_the_same_rows() {
    let texts = [
        "{\"a\":1,\"b\":\"x y\"}\n{\"a\":2,\"b\":\"]\"}",
        "\u{FEFF}{\"a\":1,\"b\":\"x y\"}\r\n\r\n  { \"a\" : 2 ,\t\"b\" : \"]\" }  \r\n\r\n",
        "[{\"a\":1,\"b\":\"x y\"},{\"a\":2,\"b\":\"]\"}]",
        "\n[\n  {\n    \"a\": 1,\n    \"b\": \"x y\"\n  },\n  {\n    \"a\": 2,\n    \"b\": \"]\"\n  }\n]\n",
        "{\n  \"a\": 1,\n  \"b\": \"x y\"\n}\n{\n  \"a\": 2,\n  \"b\": \"]\"\n}\n",
    ];
    for text in texts {
        convert(text).gives("a,b\n1,x y\n2,]\n");
        convert(compressed(text)).gives("a,b\n1,x y\n2,]\n");
    }
}

#[test]
fn a_string_is_never_a_number_and_several_kinds_are_text() {
    let text = r#"{"zip":"01","n":"12","mixed":1,"x":1,"t":"2024-02-29","null":"NA"}
{"zip":"2","n":"7","mixed":"a","x":2.5e0,"t":"2024-03-01","null":"null"}
"#;
    convert(text).select("zip,n,mixed,x,day(t) as d,\"null\"").json().gives(
        r#"{"zip":"01","n":"12","mixed":"1","x":1.0,"d":29,"null":"NA"}
{"zip":"2","n":"7","mixed":"a","x":2.5,"d":1,"null":"null"}
"#,
    );
}

#[test]
fn a_late_key_or_kind_holds_for_every_row() {
    let text = many(r#"{"a":1,"b":{"c":2}}"#) + r#"{"a":"7","late":true,"b":{"d":3}}"#;
    let found = convert(&text).json().everywhere().unwrap();
    assert_eq!(rows_of(&found)[0], json!({"a": "1", "b": {"c": 2}}));
    assert_eq!(found.lines().last(), Some(r#"{"a":"7","b":{"d":3},"late":true}"#));
    convert(&text).select("a,b.d").filter("late").json().gives("{\"a\":\"7\",\"b.d\":3}\n");
}

#[test]
fn members_and_items_are_reached() {
    let text = r#"{"id":1,"user":{"name":"Ann","home":{"zip":"07"}},"tags":["a","b"]}
{"id":2,"user":null,"tags":[]}
{"id":3,"user":{"name":"Bo"},"tags":["c"]}
"#;
    convert(text)
        .select("id,user.name,user.home.zip")
        .runs_on_the_gpu()
        .gives("id,user.name,user.home.zip\n1,Ann,07\n2,,\n3,Bo,\n");
    convert(text).select("tags[1] as first").filter("id != 2").gives("first\na\nc\n");
    explode(text, "tags").select("id,tags").gives("id,tags\n1,a\n1,b\n3,c\n");
}

#[test]
fn a_bad_line_is_named_or_left_out() {
    let flawed = [
        r#"{"a":2,}"#,
        r#"{"a":02}"#,
        r#"{"a":2"#,
        r#"{"a":2} x"#,
        r#"{a:2}"#,
        r#"{"a":2,"b":"\x"}"#,
        r#"{"a":2,"b":[1}"#,
        "{\"a\":2,\"b\":\"\t\"}",
        r#"{"a":2,"b":tru}"#,
        r#"{"a":2,"b":1.}"#,
        "[2]",
    ];
    for line in flawed {
        let case = convert(format!("{{\"a\":1}}\n{line}\n{{\"a\":3}}\n")).select("a");
        case.fails("1.csv: line 2: ");
        let kept = case.with(|case| case.options.skip_bad = true).everywhere().unwrap();
        assert!(kept.starts_with("a\n1\n3\n! "), "{line}: {kept}");
    }
}

#[test]
fn what_python_writes_for_doubles_is_read() {
    let text = r#"{"a":NaN,"b":[NaN, -Infinity, -1e-2, "NaN"]}"#;
    convert(text).json().gives("{\"a\":null,\"b\":[null,null,-1e-2,\"NaN\"]}\n");
}

#[test]
fn a_remark_above_json_is_no_header() {
    for rows in ["{\"a\":1}\n{\"a\":2}\n", "[\n{\"a\":1},\n{\"a\":2}\n]\n"] {
        for remark in ["// exported today", "# v1, v2", "```json"] {
            let case = convert(format!("{remark}\n{rows}"));
            case.fails("1.csv: line 1: ");
            case.with(|case| case.options.skip = Some(1)).gives("a\n1\n2\n");
        }
    }
}

#[test]
fn depth_has_a_limit() {
    let nested = |depth: usize| {
        let row = format!("{{\"a\":1,\"b\":{}{}}}\n", "[".repeat(depth), "]".repeat(depth));
        convert(format!("{{\"a\":0}}\n{row}")).select("a")
    };
    nested(63).gives("a\n0\n1\n");
    for depth in [64, 100_000] {
        let error = nested(depth).everywhere().unwrap_err();
        assert!(error.contains("line 2") && error.contains("64"), "{error}");
    }
}

#[test]
fn a_table_is_written_as_one_array() {
    let case = convert("a,b\n1,x\n2,\n").to(Format::Json);
    let table: Value = serde_json::from_slice(&case.file()).unwrap();
    assert_eq!(table, json!([{"a": 1, "b": "x"}, {"a": 2, "b": null}]));
    let none: Value = serde_json::from_slice(&case.filter("a > 2").file()).unwrap();
    assert_eq!(none, json!([]));
}

#[test]
fn json_survives_faults_of_the_gpu() {
    convert("{\"a\":1,\"b\":\"x\"}\n".repeat(20)).select("b,a + 1").survives_faults();
}

fn text(random: &mut Rng) -> String {
    let pieces = [
        "a",
        "b c",
        "é",
        "😀",
        "\"",
        "\\",
        "/",
        "\n",
        "\t",
        "\u{1}",
        "{",
        "]",
        ",",
        ":",
        "0123456789",
    ];
    let length = random.choice([1, 3, 40]).unwrap();
    (0..random.usize(..=length)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

/// A value of one of six kinds. Only the last two hold others.
fn value(random: &mut Rng, kind: u8, depth: u8) -> Value {
    let inner = |random: &mut Rng| {
        let kind = random.u8(..if depth < 3 { 6 } else { 4 });
        value(random, kind, depth + 1)
    };
    match kind {
        _ if random.u8(..8) == 0 => Value::Null,
        0 => json!(random.i64(..) >> random.u8(..64)),
        1 => json!(f64::from(random.i16(..)) / 8.0 + 0.0625),
        2 => json!(random.bool()),
        3 => json!(text(random)),
        4 => (0..random.u8(..4)).map(|_| inner(random)).collect(),
        _ => (0..random.u8(..4)).map(|_| (text(random), inner(random))).collect(),
    }
}

fn random_rows(random: &mut Rng) -> Vec<Value> {
    let kinds = Vec::from_iter((0..random.usize(1..6)).map(|_| random.u8(..6)));
    let most = random.choice([3, 60]).unwrap();
    let row = |id: usize, random: &mut Rng| {
        let mut row = Map::from_iter([("id".to_owned(), json!(id))]);
        for (number, &kind) in kinds.iter().enumerate() {
            if random.u8(..5) > 0 {
                row.insert(format!("k{number}"), value(random, kind, 0));
            }
        }
        Value::Object(row)
    };
    (0..random.usize(2..=most)).map(|id| row(id, random)).collect()
}

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

#[test]
fn fuzz_json_comes_back_as_it_was() {
    emulator::fuzz(120, |random, round| {
        let rows = random_rows(random);
        let text = match random.u8(..4) {
            0 => serde_json::to_string_pretty(&rows).unwrap(),
            1 => serde_json::to_string(&rows).unwrap(),
            _ => lines(&rows),
        };
        let found = convert(&text).json().somewhere(round).expect(&text);
        assert_eq!(rows_of(&found), rows_of(&lines(&rows)), "{text}");
    });
}

#[test]
fn fuzz_damaged_lines_are_those_that_serde_refuses() {
    emulator::fuzz(200, |random, round| {
        let mut text = String::from("{\"id\":-1}\n");
        let mut expected = String::from("id\n-1\n");
        for (id, row) in random_rows(random).iter().enumerate() {
            // Only what the job does not read is damaged, so the ids stay.
            let mut letters = Vec::from_iter(row.to_string().chars());
            for _ in 0..random.u8(..3) {
                let at = random.usize(..letters.len());
                let letter =
                    random.choice("{}[]\",:\\ \t019.-+tnx".chars().collect::<Vec<_>>()).unwrap();
                match random.u8(..3) {
                    0 => letters.insert(at, letter),
                    1 => letters[at] = letter,
                    _ => drop(letters.remove(at)),
                }
            }
            let line = format!("{{\"row\":{},\"id\":{id}}}\n", String::from_iter(letters));
            if serde_json::from_str::<Value>(&line).is_ok() {
                expected += &format!("{id}\n");
            }
            text += &line;
        }
        let case = convert(&text).select("id").with(|case| case.options.skip_bad = true);
        let found = case.somewhere(round).expect(&text);
        assert_eq!(found.split("! ").next(), Some(&*expected), "{text}");
    });
}

#[test]
fn a_chunk_may_end_at_any_byte() {
    let rows = random_rows(&mut Rng::with_seed(5));
    let case: Case = convert(lines(&rows[..rows.len().min(6)])).json();
    let expected = rows_of(str::from_utf8(&case.files[0]).unwrap());
    for device in [None].into_iter().chain(emulator::devices().into_iter().map(Some)) {
        for bytes in (1..200).step_by(if emulator::is_sanitized() { 40 } else { 1 }) {
            let mut setup = Setup::on(device.clone());
            setup.tuning.cpu_chunk_bytes = bytes;
            setup.tuning.gpu_chunk_bytes = bytes;
            assert_eq!(rows_of(&case.run(&setup).unwrap().0), expected, "{bytes}");
        }
    }
}
