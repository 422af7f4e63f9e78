//! The advice in the messages of expressions, group-by and forests works when it is followed.

use crate::common::*;

const TABLE: &str = "\
k,x,unit price,day,at,code
a,1,2.5,2024-01-31,86400,7
a,2,3.5,2024-02-01,86400,8
b,5,4.5,2025-03-01,0,9
b,,5.5,2025-03-02,0,10
";

impl Folder {
    /// Checks that training writes `m`, and tells of nothing but this task.
    #[track_caller]
    fn trains(&self, arguments: &str, task: &str) {
        let ran = self.run(&format!("forest train {arguments} -o m"));
        assert_eq!((ran.status, ran.said), (0, format!("warpmill: {task}\n")), "{arguments}");
    }
}

/// A text as one word of a shell's line.
fn word(text: &str) -> String {
    format!("'{}'", text.replace('\'', "'\\''"))
}

#[test]
fn a_mistaken_condition_is_given_its_right_spelling() {
    let folder = Folder::with(TABLE);
    for (typed, spelling, codes) in [
        ("1 < x < 5", "1 < x and x < 5", "8"),
        ("5 >= x > 1", "5 >= x and x > 1", "8 9"),
        ("0 < x < code < 9", "0 < x and x < code and code < 9", "7 8"),
        ("not 1 < x < 5", "not (1 < x and x < 5)", "7 9"),
        ("k = 'b' or 1<x<5", "k = 'b' or 1 < x and x < 5", "8 9 10"),
        ("3 < \"unit price\" < 5", "3 < \"unit price\" and \"unit price\" < 5", "8 9"),
        ("'2024-01-31' < day < '2025-01-01'", "'2024-01-31' < day and day < '2025-01-01'", "8"),
        ("at = x - 5 = 0", "at = x - 5 and x - 5 = 0", "9"),
        ("x = 1 || x = 5", "x = 1 or x = 5", "7 9"),
        ("x = 1 || x + 1 = 6 || x = 2", "x = 1 or x + 1 = 6 or x = 2", "7 8 9"),
        ("x = 1 or 2", "x in (1, 2)", "7 8"),
        ("x = 1 or -2 or 5", "x in (1, -2, 5)", "7 9"),
        ("x = 1 or 5 and k = 'b'", "x in (1, 5) and k = 'b'", "9"),
        ("k = 'a' and x = 2 or 5", "k = 'a' and x in (2, 5)", "8"),
        ("(x = 1) or 2", "(x in (1, 2))", "7 8"),
        ("1 = x or 2", "x in (1, 2)", "7 8"),
        ("x <> 1 and 2", "x not in (1, 2)", "9"),
        ("x = (1 or 2)", "x in (1, 2)", "7 8"),
        ("k = 'it''s' or 'b'", "k in ('it''s', 'b')", "9 10"),
        ("k = '''''' or 'b'", "k in ('''''', 'b')", "9 10"),
        ("x in (1 or 2, 5)", "x in (1, 2, 5)", "7 8 9"),
        ("k like 'z%' or 'b%'", "k like 'z%' or k like 'b%'", "9 10"),
        ("x is null or 1", "x is null or x = 1", "7 10"),
        ("x = null", "x is null", "10"),
        ("NULL != x", "x is not null", "7 8 9"),
        ("x = 1 or null", "x in (1) or x is null", "7 10"),
        ("k = 'a' and x in (1, null)", "k = 'a' and (x in (1) or x is null)", "7"),
        ("x not in (1, null)", "x not in (1) and x is not null", "8 9"),
        (
            "case x when null then 1 when 2 then 1 end",
            "case when x is null then 1 when x = 2 then 1 end",
            "8 10",
        ),
        ("coalesce(1 < x < 5, x = null)", "coalesce(1 < x and x < 5, x is null)", "8 10"),
        ("'k' = 'a'", "\"k\" = 'a'", "7 8"),
        ("'unit price' > 5", "\"unit price\" > 5", "10"),
        ("'x' is null", "\"x\" is null", "10"),
    ] {
        let line = |condition| format!("convert -s code --where {}", word(condition));
        folder.refuses(&line(typed), &format!("write `{spelling}`"));
        folder.gives(&line(spelling), codes);
    }
}

#[test]
fn a_mistake_is_refused_wherever_an_expression_stands() {
    let folder = Folder::with(TABLE);
    for (line, typed, spelling, rows) in [
        ("groupby k 'sum(x) as n' --having ?", "1 < n < 5", "1 < n and n < 5", "a,3"),
        ("groupby k 'sum(x) as n' --sort ?", "n = 3 or 4", "n in (3, 4)", "b,5 a,3"),
        ("groupby k 'sum(x) as n' -s ?", "n = null", "n is null", "false false"),
        ("groupby ? 'count(*)'", "x = null as \"no x\"", "x is null as \"no x\"", "false,3 true,1"),
        ("agg ?", "sum(1 < x < 5)", "sum(1 < x and x < 5)", "1"),
        ("agg ?", "count('x')", "count(\"x\")", "3"),
        ("top code 1 -s code --by ?", "x = null", "x is null", "9 10"),
        ("kth code 1 --where ?", "x = 2 or 5", "x in (2, 5)", "1,8"),
    ] {
        folder.refuses(&line.replace('?', &word(typed)), &format!("write `{spelling}`"));
        folder.gives(&line.replace('?', &word(spelling)), rows);
    }
    folder.refuses("forest train 'x = null' -o m", "write `x is null`");
    folder.trains("'x is null'", "classifying \"x is null\"; classes 2, features 5, rows 4");
}

#[test]
fn a_faulty_query_works_as_its_message_says() {
    let folder = Folder::with(TABLE);
    // Each has the line that fails, its advice, the line that follows it, and the answer.
    for [line, advice, advised, rows] in [
        ["groupby k count", "write count(*)", "groupby k 'count(*)'", "a,2 b,2"],
        ["groupby k SUM", "write sum(COLUMN)", "groupby k 'sum(x)'", "a,3 b,5"],
        ["agg quantile", "write quantile(COLUMN, 0.9)", "agg 'quantile(x, 0.9)'", "4.4"],
        ["agg corr", "write corr(COLUMN, COLUMN)", "agg 'corr(x, x)'", "1.0"],
        ["groupby k t.csv", "such as 'count(*)'", "groupby k 'count(*)' t.csv", "a,2 b,2"],
        ["agg x", "such as mean(x)", "groupby k 'mean(x)'", "a,1.5 b,5.0"],
        ["agg k", "such as max(k)", "agg 'max(k)'", "b"],
        ["agg day", "such as max(day)", "agg 'max(day)'", "2025-03-02"],
        ["agg 'unit price'", "mean(\"unit price\")", "agg 'mean(\"unit price\")'", "4.0"],
        ["agg 'sum(y)'", "the columns are \"k\", \"x\"", "agg 'sum(x)'", "8"],
        ["agg 'average(code)'", "the nearest is mean()", "agg 'mean(code)'", "8.5"],
        ["agg 'max(lenght(code))'", "the nearest is length()", "agg 'max(length(code))'", "2"],
        ["agg '*'", "only in --select", "agg 'sum(x)' --select '*'", "8"],
        [
            "groupby '*' 'count(*)'",
            "only in --select",
            "convert --select '*' -x k,day,at --limit 1",
            "1,2.5,7",
        ],
        [
            "groupby k 'count(*)' --where 'sum(x) > 3'",
            "goes only in AGGREGATES, --having or --sort",
            "groupby k 'count(*)' --having 'sum(x) > 3'",
            "b,2",
        ],
        [
            "groupby k 'sum(x)' --sort 3",
            "column numbers from 1 to 2",
            "groupby k 'sum(x)' --sort '2 desc'",
            "b,5 a,3",
        ],
        ["agg 'quantile(x)'", "as in quantile(x, 0.9)", "agg 'quantile(x, 0.9)'", "4.4"],
        ["quantile x 50%", "a number from 0 to 1", "quantile x 0.5", "0.5,2.0"],
        ["kth x 4", "from 1 to 3", "kth x 3", "3,5"],
        ["kth 2 1", "column 2 is named \"x\"", "kth x 1", "1,1"],
        ["kth \"'x'\" 1", "in double quotes, or in none", "kth '\"x\"' 1", "1,1"],
        ["convert -s 2", "column 2 is named \"x\"", "convert -s x --limit 2", "1 2"],
        ["convert -s 2", "write `2 as NAME`", "convert -s '2 as n' --limit 2", "2 2"],
        ["convert -s \"'k'\"", "in double quotes", "convert -s '\"k\"'", "a a b b"],
        [
            "agg 'count(*)' --where 'unit price > 5'",
            "a name with spaces needs double quotes",
            "agg 'count(*)' --where '\"unit price\" > 5'",
            "1",
        ],
        [
            "agg 'count(unit price)'",
            "the column's name needs double quotes: \"unit price\"",
            "agg 'count(\"unit price\") > 0'",
            "true",
        ],
        ["agg 'sum(x > 1 && x < 5)'", "`and` and `or`", "agg 'sum(x > 1 and x < 5)'", "1"],
        ["agg 'sum(x--1)'", "write `- -`", "agg 'sum(x- -1)'", "11"],
        ["agg 'sum(x::number)'", "there are int64, float64", "agg 'sum(x::float64)'", "8.0"],
        [
            "agg 'sum(code = 999999999999999999999999999999999999999)'",
            "quote it to compare text",
            "agg \"sum(code = '999999999999999999999999999999999999999')\"",
            "0",
        ],
        [
            "agg 'sum(code < 999999999999999999999999999999999999999)'",
            "add e0",
            "agg 'sum(code < 999999999999999999999999999999999999999e0)'",
            "4",
        ],
        ["agg 'sum(k = a)'", "A text takes single quotes", "agg \"sum(k = 'a')\"", "2"],
        [
            "agg 'sum(trim(code))'",
            "cast(… as float64)",
            "agg 'sum(cast(trim(code) as float64))'",
            "34.0",
        ],
        ["agg 'sum(day + 1)'", "year() and its kin", "agg 'sum(year(day + 1))'", "8098"],
        [
            "agg 'max(day(at + 0))'",
            "to_timestamp() reads seconds",
            "agg 'max(day(to_timestamp(at + 0)))'",
            "2",
        ],
        ["agg \"sum('x' + 1)\"", "takes double quotes", "agg 'sum(\"x\" + 1)'", "11"],
        [
            "agg \"sum(day > '1 Feb 2024')\"",
            "as in '2024-01-31'",
            "agg \"sum(day > '2024-02-01')\"",
            "2",
        ],
        [
            "agg 'sum(day > 2024-01-31)'",
            "as in '2024-01-31'",
            "agg \"sum(day > '2024-01-31')\"",
            "3",
        ],
        ["agg 'abs(max(day))'", "year() and its kin", "agg 'abs(year(max(day)))'", "2025"],
        [
            "agg 'day(max(at))'",
            "to_timestamp() reads seconds",
            "agg 'day(to_timestamp(max(at)))'",
            "2",
        ],
        ["agg \"sum(x) > '5'\"", "a number takes no quotes", "agg 'sum(x) > 5'", "true"],
        [
            "agg \"max(day) > 'May'\"",
            "as in '2024-01-31'",
            "agg \"max(day) > '2024-05-01'\"",
            "true",
        ],
        [
            "agg 'max(trim(code)) + 1'",
            "cast(… as float64) makes one",
            "agg 'max(cast(trim(code) as float64)) + 1'",
            "11.0",
        ],
    ] {
        folder.refuses(line, advice);
        folder.gives(advised, rows);
    }
}

#[test]
fn the_example_of_each_function_works() {
    for (typed, example, cell, value) in [
        ("abs()", "abs(x)", "-2", "2"),
        ("round(x, 99)", "round(x, 2)", "1.005", "1.01"),
        ("replace(x)", "replace(x, 'old', 'new')", "older", "newer"),
        ("substr(x)", "substr(x, 1, 3)", "Aachen", "Aac"),
        ("coalesce()", "coalesce(x, 0)", "", "0"),
        ("nullif(x)", "nullif(x, 0)", "3", "3"),
        ("date_trunc(x, 'month')", "date_trunc('month', t)", "2024-03-09", "2024-03-01"),
        ("to_timestamp(x, 1)", "to_timestamp(x, '%d/%m/%Y')", "09/03/2024", "2024-03-09T00:00:00"),
        ("year(x, 1)", "year(t)", "2024-03-09", "2024"),
    ] {
        let folder = Folder::with(format!("k,t,x\na,{cell},{cell}\n"));
        folder.refuses(&format!("convert -s {}", word(typed)), example);
        folder.gives(&format!("convert -s {}", word(example)), value);
    }
}

#[test]
fn an_unknown_function_points_to_those_that_exist() {
    let folder = Folder::with(TABLE);
    let advice = "there is no function or aggregate tan(); `warpmill sql --functions` lists";
    for line in
        ["agg 'tan(sum(x))'", "agg 'sum(tan(x))'", "convert --where 'tan(x) > 1'", "top 'tan(x)' 1"]
    {
        folder.refuses(line, advice);
    }
    folder.refuses("agg 'mode(x)'", "mode() works only in `warpmill sql`");
}

#[test]
fn text_is_advised_only_where_text_would_do() {
    let folder = Folder::with("k,s\na,5\nb,soon\nc,7\nd,6\n");
    for (line, rows) in [
        ("top s 1", "c,7"),
        ("kth s 1", "1,5"),
        ("quantile s 0.5", "0.5,6.0"),
        ("agg 'sum(s)'", "18"),
        ("agg 'median(s)'", "6.0"),
        ("agg 'count(*)' --where 's > 5'", "2"),
    ] {
        for types in ["", "--types s:text", "--all-text"] {
            let line = format!("{line} {types}");
            let said = folder.refuses(&line, "is not a number, but the column is used as one");
            assert!(said.contains("--null TEXT") && !said.contains("--types"), "{said}");
            folder.gives(&format!("{line} --null soon"), rows);
            folder.refuses(&line, "--skip-bad leaves out such rows");
            let skipping = folder.run(&format!("{line} --skip-bad"));
            assert!(skipping.out.ends_with(&format!("\n{rows}\n")), "{skipping:?}");
        }
    }
    folder.gives("agg 'max(s)' --types \"s:text\"", "soon");

    let folder = Folder::with("k;s\na;1,234\nb;5\n");
    folder.refuses("agg 'sum(s)' --types s:text", "--decimal");
    folder.gives("agg 'sum(s)' --types s:text --decimal ,", "6.234");
}

#[test]
fn late_text_and_words_among_numbers_have_a_flag() {
    let folder = Folder::with(format!("k,x\n{}a,NA\na,soon\n", "a,1\n".repeat(2100)));
    folder.refuses("agg 'count(x)'", "give --types \"x:text\"");
    folder.gives("agg 'count(x)' --types \"x:text\"", "2102");

    let folder = Folder::with("k,x\n9,1\n10,1\nNA,1\n");
    folder.gives("groupby k 'sum(x)' --sort k", "9,1 10,1 NA,1");
    folder.gives("groupby k 'sum(x)' --sort k --null NA", "9,1 10,1 ,1");
}

#[test]
fn parentheses_nest_as_deep_as_the_message_says() {
    let folder = Folder::with(TABLE);
    for (open, close, rows) in [
        ("(", ")", "1 2"),
        ("abs(", ")", "1 2"),
        ("-(", " * 1 + 0)", "1 2"),
        ("cast(", " as int64)", "1 2"),
        ("not (", " = 1 and true or false)", "true false"),
    ] {
        let line = |depth: usize| {
            format!("convert --limit 2 -s '{}x{} as v'", open.repeat(depth), close.repeat(depth))
        };
        folder.refuses(&line(41), "its parentheses nest more than 40 deep");
        folder.gives(&line(40), rows);
    }
    let waiting =
        |count: usize| format!("agg 'max({}x{})'", "x + (".repeat(count), ")".repeat(count));
    folder.refuses(&waiting(31), "at most 30 values that wait for an operator");
    folder.gives(&waiting(30), "155");
    let chain = |count: usize| format!("convert --limit 1 -s '{}x'", "- ".repeat(count));
    folder.refuses(&chain(257), "more than 256 operations");
    folder.refuses(&chain(400), "more than 256 operations");
    folder.gives(&chain(256), "1");
}

/// Sixty rows, of which `x` tells the class `y`.
fn two_classes() -> String {
    let row = |row: usize| format!("{}.5,0.01,{}\n", row, if row < 30 { "low" } else { "high" });
    format!("x,w,y\n{}", String::from_iter((0..60).map(row)))
}

const TWO_CLASSES: &str = "classifying \"y\"; classes 2, features 1, rows 60";

#[test]
fn the_flags_of_training_work_as_their_messages_say() {
    let folder = Folder::with(two_classes());
    for [flags, advice, advised] in [
        ["--oob", "--oob needs --bootstrap", "--oob --bootstrap"],
        ["--max-samples 9", "needs --bootstrap", "--max-samples 9 --bootstrap"],
        ["--bootstrap --max-samples 0", "a share above 0.0", "--bootstrap --max-samples 1.5"],
        ["--bootstrap --max-samples 1e12", "such as 60", "--bootstrap --max-samples 60"],
        ["--trees 0", "from 1 to", "--trees 1"],
        ["--max-depth 0", "a count from 1", "--max-depth 1"],
        ["--min-split 1", "a count from 2, or a share up to 1.0", "--min-split 1.0"],
        ["--min-leaf 1.5", "a count from 1, or a share up to 1.0", "--min-leaf 1.0"],
        ["--min-leaf-weight 0.6", "from 0 to 0.5", "--min-leaf-weight 0.5"],
        ["--max-features 0", "sqrt, log2", "--max-features log2"],
        ["--min-decrease=-1", "0 or more", "--min-decrease 0"],
        ["--class-weight low:-1", "0 or more", "--class-weight low:0"],
        ["--class-weight even", "such as spam:5,ham:1", "--class-weight low:5,high:1"],
        ["--criterion squared_error", "gini or entropy for classes", "--criterion entropy"],
    ] {
        folder.refuses(&format!("forest train y -s x {flags} -o m"), advice);
        folder.trains(&format!("y -s x {advised}"), TWO_CLASSES);
    }
    folder.refuses("forest train y -s 1 -o m", "column 1 is named \"x\"");
    folder.trains("y -s x", TWO_CLASSES);
    folder.refuses("forest train y -s x --holdout 20 -o m", "a share between 0 and 1");
    folder.trains("y -s x --holdout 0.2", &TWO_CLASSES.replace("60", "48"));

    let weighted = "y --weight w --bootstrap";
    let advice = "draws only 1 of the 60 rows; give it a count of rows, such as 30";
    folder.notes(&format!("forest train {weighted} --max-samples 0.5 -o m"), advice);
    folder.trains(&format!("{weighted} --max-samples 30"), TWO_CLASSES);

    let scored = "y -s x --bootstrap --oob";
    let advice = "which every tree has seen; more --trees or a smaller --max-samples";
    folder.notes(&format!("forest train {scored} --trees 4 -o m"), advice);
    folder.trains(&format!("{scored} --trees 40"), TWO_CLASSES);
    folder.trains(&format!("{scored} --trees 4 --max-samples 3"), TWO_CLASSES);
}

#[test]
fn a_warm_start_works_as_its_messages_say() {
    let folder = Folder::with(two_classes());
    folder.notes("forest train y -s x --trees 2 -o plain", TWO_CLASSES);
    folder.notes("forest train y -s x --trees 2 --bootstrap -o drawn", TWO_CLASSES);
    for [flags, advice, advised] in [
        ["plain --seed 1", "the seed and the parameters are the model's", "plain"],
        ["plain --trees 2", "must be more than the model has", "plain --trees 3"],
        ["plain --holdout 0.2", "use --test", "plain --test t.csv"],
        ["plain --oob", "use --test", "plain --test t.csv"],
        ["drawn --weight w --oob", "leave out --oob or --warm-start", "drawn --weight w"],
    ] {
        folder.refuses(&format!("forest train y -s x --warm-start {flags} -o m"), advice);
        folder.trains(&format!("y -s x --warm-start {advised}"), TWO_CLASSES);
    }
    folder.trains("y -s x --bootstrap --weight w --oob", TWO_CLASSES);
}

#[test]
fn rows_that_cannot_be_learnt_are_left_out_as_advised() {
    for [row, fault, flags] in [
        ["3,1,1,", "the target \"my y\" is missing", "--where '\"my y\" is not null'"],
        ["3,1,1,1e101", "is past 1e100", "--where 'abs(\"my y\") <= 1e100'"],
        ["3,1,,1", "the weight \"w\" is missing", "--where 'w is not null'"],
        ["3,1,-1,1", "is negative", "--where 'w between 0 and 1e308'"],
        ["1e39,1,1,1", "is infinite as a float32", "--where 'x is null or abs(x) < 3e38'"],
    ] {
        let folder = Folder::with(format!("x,z,w,my y\n1,1,1,0.5\n2,1,1,1.5\n{row}\n"));
        let said = folder.refuses("forest train 'my y' --weight w -o m", flags);
        assert!(said.contains(fault), "{said}");
        let task = "regressing \"my y\"; features 2, rows 2";
        folder.trains(&format!("'my y' --weight w {flags}"), task);
    }

    let numbers = String::from_iter((0..30).map(|row| format!("{row},{row}\n")));
    let folder = Folder::with(format!("x,y\n{numbers}7,?\n"));
    let flags = "--null '?' --where 'y is not null'";
    folder.refuses("forest train y -o m", flags);
    folder.trains(&format!("y {flags}"), "regressing \"y\"; features 1, rows 30");
    folder.refuses("forest train y -o m", "--task classify takes it as it is");
    folder.notes("forest train y --task classify -o m", "classes 31");

    let folder = Folder::with("x,y\n1,a\n2,b\n3,NA\n");
    let flags = "--null 'NA' --where 'y is not null'";
    folder.notes("forest train y -o m", flags);
    folder.trains(&format!("y {flags}"), "classifying \"y\"; classes 2, features 1, rows 2");

    let folder = Folder::with("x,y\n1,2024-01-01\n2,2024-01-02\n");
    folder.refuses("forest train y -o m", "with --task classify");
    folder.trains("y --task classify", "classifying \"y\"; classes 2, features 1, rows 2");
}

#[test]
fn features_that_teach_nothing_are_left_out_as_advised() {
    let row = |row: usize| format!("{row},n{row},{},{}\n", row % 2, ["a", "b"][row % 2]);
    let folder = Folder::with(format!("id,full name,x,y\n{}", String::from_iter((0..60).map(row))));
    folder.notes("forest train y -o m", "-x 'id' leaves it out");
    folder.notes("forest train y -o m", "-x 'full name' leaves it out");
    folder.trains("y -x 'id,full name'", TWO_CLASSES);

    let folder = Folder::with("x,z,y\n1e39,1,a\n1,2,b\n");
    folder.refuses("forest train y -o m", "in training -x 'x' the feature");
    folder.trains("y -x 'x'", "classifying \"y\"; classes 2, features 1, rows 2");
}

#[test]
fn new_rows_are_read_as_advised() {
    let folder = Folder::with("1,10,a\n9,90,b\n");
    folder.trains("c3 -n", "classifying \"c3\"; classes 2, features 2, rows 2");
    folder.write("t.csv", "7,7,9,90\n");
    folder
        .refuses("forest predict m -n", "or a header that names each as it was there, such as c1");
    folder.write("t.csv", "id,other,c1,c2\n7,7,9,90\n");
    folder.gives("forest predict m", "b");

    let folder = Folder::with("x;y\n1.500;big\n2,25;small\n");
    folder.trains("y", "classifying \"y\"; classes 2, features 1, rows 2");
    folder.write("t.csv", "x,k\n1.500,a\n");
    folder.notes("forest predict m", "--decimal says which is right");
    folder.gives("forest predict m --decimal ,", "big");
}
