//! Users' machines: their files, their rows, and random ones against a plain run.

// The harness is shared with other crates, which know this one by its short name.
extern crate warpmill_formats as formats;

mod harness;

use exec::{Job, Report};
use formats::input::{Options, Origin};
use formats::output::Destination;
use harness::Case;

use formats::machine::{Description, Query, Rule, Wanted};

impl harness::Engine for Query {
    fn run(
        &self,
        job: &Job,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        formats::machine::run(job, self, origins, options, to)
    }
}

const COMMAS: &str = r#"
start = "out"
[states.in]
on.")" = "out"
[states.out]
on."(" = "in"
on.",;" = { emit = "comma" }
on.'0-9\x21' = { emit = "sign" }
"#;

fn scan(machine: &str, wanted: Wanted, text: impl AsRef<[u8]>) -> Case<Query> {
    let machine = Description::from_toml("m.toml", machine).unwrap().check().unwrap();
    Case::new(text, Query { machine, wanted, limit: None })
}

#[test]
fn a_machine_gives_emissions_spans_or_counts() {
    let text = "a,(b,\nc);7é";
    scan(COMMAS, Wanted::Emissions, text)
        .runs_on_the_gpu()
        .gives("offset,label\n1,comma\n8,comma\n9,sign\n");
    scan(COMMAS, Wanted::Spans, text)
        .gives("offset,label,text\n0,comma,a\n2,comma,\"(b,\nc)\"\n9,sign,\n10,,é\n");
    scan(COMMAS, Wanted::Counts, text).runs_on_the_gpu().gives("label,count\ncomma,2\nsign,1\n");
    scan(COMMAS, Wanted::Counts, "").gives("label,count\ncomma,0\nsign,0\n");
    scan(COMMAS, Wanted::Spans, text)
        .with(|case| case.query.limit = Some(1))
        .gives("offset,label,text\n0,comma,a\n");
}

#[test]
fn state_starts_again_with_each_file_and_on_request_each_line() {
    let per_line = format!("per_line = true{COMMAS}");
    scan(&per_line, Wanted::Spans, "\u{FEFF}(a,\r\n\nb,c")
        .gives("offset,label,text\n3,,\"(a,\"\n9,comma,b\n11,,c\n");
    scan(COMMAS, Wanted::Spans, "(a")
        .with(|case| case.files.push("b,".into()))
        .gives("file,offset,label,text\n1.csv,0,,(a\n2.csv,0,comma,b\n");
}

#[test]
fn a_span_must_be_text_within_the_limit() {
    scan(COMMAS, Wanted::Spans, b"a,\xFF,").fails("1.csv: the span at offset 2 is not UTF-8");
    scan(COMMAS, Wanted::Emissions, b"\xFF\0,").gives("offset,label\n2,comma\n");
    scan(COMMAS, Wanted::Spans, "a,".to_owned() + &"b".repeat(500))
        .with(|case| case.options.max_record = 100)
        .fails("1.csv: the span at offset 2 is longer than 100 bytes");
}

#[test]
fn a_faulty_machine_is_refused_with_its_line() {
    let many = |count: usize, line: fn(usize) -> String| {
        format!("start = \"s0\"\n{}", String::from_iter((0..count).map(line)))
    };
    for (text, words) in [
        (
            COMMAS.replace("= \"in\"", "= \"inn\""),
            "line 6: there is no state \"inn\"; the states are",
        ),
        (COMMAS.replace("start = \"out\"", "start = \"up\""), "line 2: there is no state \"up\""),
        (COMMAS.replace("start = \"out\"", ""), "line 1: a machine names its first state"),
        (COMMAS.replace(",;", ",5"), "line 8: the state \"out\" has two rules for '5'"),
        (COMMAS.replace("0-9", "9-0"), "line 8: a range in"),
        (COMMAS.replace(",;", "é"), "line 7: a rule is for single bytes"),
        (COMMAS.replace("emit = \"sign", "emits = \"sign"), "line 8: a rule has `to` and `emit`"),
        (COMMAS.replace("on.\")\"", "\")\""), "line 4: a state has `default` and `on`"),
        (COMMAS.replace("[states.out]", "[states.out"), "line 5: this is not TOML"),
        (
            many(17, |state| format!("states.s{state}.default.emit = \"x\"\n")),
            "line 18: the state \"s16\" is one more than the limit of 16",
        ),
        (
            many(16, |state| format!("states.s{state}.default.emit = \"x{state}\"\n")),
            "line 17: a machine has at most 15 labels",
        ),
        (many(1, |_| "[states.s0]".into()), "line 1: no rule emits"),
    ] {
        let error = Description::from_toml("m.toml", &text)
            .and_then(|machine| machine.check())
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(&format!("m.toml: {words}")), "{error}");
    }
}

#[test]
fn random_machines_agree_with_a_plain_run() {
    let random = &mut fastrand::Rng::with_seed(1);
    for states in [3, 16] {
        // Each letter permutes the states, so a wrong start state is never forgotten.
        let permutation =
            |_| {
                let mut next = Vec::from_iter(0..states);
                random.shuffle(&mut next);
                Vec::from_iter(next.into_iter().map(|next| {
                    (next, (random.u8(..9) == 0).then(|| format!("l{}", random.u8(..15))))
                }))
            };
        let table = Vec::from_iter((0..26).map(permutation));
        let rule = |state: usize, letter: usize| {
            let (next, label) = table[letter][state].clone();
            Rule {
                bytes: Some(vec![b'a' + letter as u8]),
                next: Some(next.to_string()),
                label,
                line: None,
            }
        };
        let states = (0..states).map(|state| {
            (state.to_string(), None, (0..26).map(|letter| rule(state, letter)).collect())
        });
        let machine = Description {
            start: ("1".into(), None),
            states: states.collect(),
            ..Description::default()
        }
        .check()
        .unwrap();

        let text = String::from_iter((0..40_000).map(|_| random.lowercase()));
        let mut state = 1;
        let mut start = 0;
        let mut expected = String::from("offset,label,text\n");
        for (at, letter) in text.bytes().enumerate() {
            let (next, label) = &table[usize::from(letter - b'a')][state];
            if let Some(label) = label {
                expected += &format!("{start},{label},{}\n", &text[start..at]);
                start = at + 1;
            }
            state = *next;
        }
        expected.extend((start < text.len()).then(|| format!("{start},,{}\n", &text[start..])));
        Case::new(&text, Query { machine, wanted: Wanted::Spans, limit: None })
            .runs_on_the_gpu()
            .gives(&expected);
    }
}

#[test]
fn every_fault_of_the_gpu_is_survived() {
    scan(COMMAS, Wanted::Spans, "a,(b,c);7".repeat(300)).survives_faults();
}

#[test]
fn fuzz_machines() {
    const BYTES: [(&str, &[u8]); 6] = [
        ("a", b"a"),
        ("b-d", b"bcd"),
        (r"\n", b"\n"),
        (r"\xC3", b"\xC3"),
        (r"\-,", b"-,"),
        (r"\\", b"\\"),
    ];
    emulator::fuzz(60, |random, round| {
        let states = random.usize(1..=16);
        let per_line = random.bool();
        let mut toml = format!("start = 's0'\nper_line = {per_line}\n");
        let mut steps = Vec::from_iter((0..states).map(|state| [(state, None); 256]));
        for (state, steps) in steps.iter_mut().enumerate() {
            toml += &format!("[states.s{state}]\n");
            let every = Vec::from_iter(0..=255);
            let rules = BYTES.map(|(name, bytes)| (format!("on.'{name}'"), bytes));
            for (key, bytes) in [("default".into(), &every[..])].into_iter().chain(rules) {
                let to = random.usize(..states);
                let label = Some(random.u8(..30)).filter(|&label| label < 15);
                if random.bool() {
                    let emit = label.map_or(String::new(), |label| format!(", emit = 'l{label}'"));
                    toml += &format!("{key} = {{ to = 's{to}'{emit} }}\n");
                    bytes.iter().for_each(|&byte| steps[usize::from(byte)] = (to, label));
                }
            }
        }
        let text = Vec::from_iter(
            (0..random.usize(..3000)).map(|_| b"abcdz\n\xC3-,\\"[random.usize(..10)]),
        );
        let mut state = 0;
        let mut expected = String::from("offset,label\n");
        for (at, &byte) in text.iter().enumerate() {
            let (to, label) = steps[state][usize::from(byte)];
            expected.extend(label.map(|label| format!("{at},l{label}\n")));
            state = if per_line && byte == b'\n' { 0 } else { to };
        }
        if toml.contains("emit") {
            scan(&toml, Wanted::Emissions, &text).gives_somewhere(round, &expected);
        }

        for _ in 0..20 {
            let at = random.usize(..toml.len());
            let piece =
                random.choice(["", "'", "\\", "\\x", "-", "[", ".", "=", "\n", "{", "s", "1"]);
            toml.replace_range(at..(at + random.usize(..3)).min(toml.len()), piece.unwrap());
            let refusal =
                Description::from_toml("m.toml", &toml).and_then(|machine| machine.check()).err();
            assert!(refusal.is_none_or(|error| error.to_string().starts_with("m.toml: line ")));
        }
    });
}
