"""Messages name keyword arguments, and their advice works when it is followed."""

import ast
import re
import warnings

import pytest
import warpmill as wm

NAMES = ["a b", 'say "hi"', "it's $5", "back\\slash", "x:y", "--pad", "it's -n '"]


def message(call, **options):
    """The error of a call, or else its first notice."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", wm.Notice)
        with pytest.raises((ValueError, wm.Notice)) as caught:
            call(**options)
    return str(caught.value)


def arguments(advice):
    """What Python makes of advice that is pasted into a call."""
    call = ast.parse(f"call({advice})", mode="eval").body
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}


@pytest.mark.parametrize(
    "text, advice, last_row",
    [
        (b"a,b\n1,2\n3,4\n5\n", "pad=True", (5, None)),
        (b"a,b\n1,2\n3,4\n5,6,7\n", "skip_bad=True", (3, 4)),
        (b'a,b\n1,x\n2,"y\n', "no_quote=True", (2, '"y')),
        (b"a,b\n1,K\xf6ln\n", 'encoding="windows-1252"', (1, "Köln")),
        ("a,b\n1,2\n3,4\n".encode("utf-16le"), 'encoding="utf-16le"', (3, 4)),
        (b"1,2\n3,4\n", "header=True", (3, 4)),
        (b"a b c\nx 1 2\ny 3 4\n", 'delimiter="\\t"', ("y 3 4",)),
        (b"a;b\n1.234;x\n2.345;y\n", 'decimal=","', (2345, "y")),
        (b"a;b\n1.234;x\n2.345;y\n", 'decimal="."', (2.345, "y")),
        (b"a,b;c\nx,y;z\n", 'delimiter=";"', ("x,y", "z")),
        (b"town,n\nBonn,1\nUlm,2\nJena,3\nTotal,7\n", "footer=1", ("Jena", 3)),
    ],
)
def test_advice_can_be_pasted_into_the_call(text, advice, last_row):
    said = message(wm.read, source=text)
    assert advice in said and not re.search(r"\s--?[a-z]", said)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wm.Notice)
        table = wm.read(text, **arguments(advice))
    assert tuple(cells[-1] for cells in table.to_pydict().values()) == last_row


def test_an_escape_is_a_string_of_pythons():
    text = b"a,b\n" + b'1,"x"\n' * 100_000 + b'2,"say \\"hi, you\\" now"\n'
    advice = 'escape="\\\\"'
    assert advice in message(wm.read, source=text)
    assert wm.read(text, **arguments(advice))["b"].to_pylist()[-1] == 'say "hi, you" now'


@pytest.mark.parametrize("name", NAMES)
def test_advice_on_types_holds_any_name(name):
    text = '"{}",b\n1.5,2\n'.format(name.replace('"', '""')).encode()
    said = message(wm.read, source=text, types={name: "int64"})
    [advice] = re.findall(r"types=\{.*\}", said)
    assert arguments(advice) == {"types": {name: "float64"}}
    assert wm.read(text, **arguments(advice))[name].to_pylist() == [1.5]


@pytest.mark.parametrize("own", ["--skip-bad", "x -n y", "it's --pad", "` --trim", 'a\\" -d b'])
def test_a_users_own_text_is_not_respelled(own, tmp_path, command):
    cell = '"{}"'.format(own.replace('"', '""'))
    (path := tmp_path / f"a {own} b.csv").write_text(f"{cell},n\nx,1\ny,2\nz,{cell}\n")
    said = message(wm.agg, source=path, aggregates="sum(n)")
    theirs = command("agg", "sum(n)", path, status=1).decode().strip().removeprefix("warpmill: ")
    assert said == theirs.replace("--null TEXT", "null=TEXT").replace(
        "--skip-bad leaves", "skip_bad=True leaves"
    )

    path.write_text(f"Title {own.replace(chr(34), '')}\n\na,b\nx,1\ny,2\n")
    said = message(wm.read, source=path)
    assert said.startswith(f"{path}: ") and said.endswith("; skip=N says how many to skip")


def test_an_expression_is_not_respelled():
    for columns in ("' --pad'", "n -n is unknown", "' --pad' ^ 2"):
        said = message(wm.read, source=b"n\n1\n", columns=columns)
        assert "=True" not in said and "=False" not in said
    assert "in exclude=, there is no" in message(wm.read, source=b"n\n1\n", exclude="x")


def test_batches_and_clusters_name_keywords_too(client, tmp_path):
    import warpmill.dask as wd

    (path := tmp_path / "a --pad.csv").write_text("Title\n\na,b\nx,1\ny,2\n")
    expected = message(wm.read, source=path)
    assert "a --pad.csv" in expected and "skip=N" in expected
    assert message(lambda: list(wm.read(path, batches=True))) == expected
    assert message(wd.agg, paths=path, aggregates="sum(b)") == expected
    assert message(wd.to_parquet, paths=path, folder=tmp_path / "out") == expected
    assert "skip_bad=True" in message(wd.agg, paths=path, aggregates="sum(a)", skip=2)
