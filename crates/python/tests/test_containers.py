"""Workbooks, archives, compressed files and JSON, as other programs write and read them."""

import bz2
import datetime
import gzip
import json
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import warpmill as wm
import xlwt

TEXT = b"id,name\n" + b"".join(b"%d,n%d\n" % (number, number % 7) for number in range(600_000))


def rows(table):
    return pa.table(table).to_pylist()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_is_its_csv_export(tmp_path):
    cells = [
        ["Sales in March"],
        [],
        ["shop", "zip", "total", "day", "open"],
        ['Köln, "Dom"', "01067", 0.1 + 0.2, datetime.date(2024, 2, 29), True],
        ["Bonn\nSüd", "53111", 2.5, datetime.date(2024, 3, 1), False],
        ["Ulm", None, 4, None, True],
    ]
    export = (
        'Sales in March,,,,\n,,,,\nshop,zip,total,day,open\n"Köln, ""Dom""",01067,0.3,2024-02-29,TRUE\n'
        '"Bonn\nSüd",53111,2.5,2024-03-01,FALSE\nUlm,,4,,TRUE\n'
    )
    with pytest.warns(wm.Notice, match="Sales in March"):
        found = wm.read(workbook(tmp_path / "sales.xlsx", March=cells))
    with pytest.warns(wm.Notice, match="Sales in March"):
        expected = wm.read(export.encode())
    assert pa.table(found).equals(pa.table(expected))
    assert [row["zip"] for row in rows(found)] == ["01067", "53111", None]


@pytest.mark.parametrize("codes", [["1E5", "100000"], ["3.1", "3.10"], ["7", "2310009e13"]])
def test_text_that_a_number_would_spoil_stays_text(tmp_path, codes):
    cells = [[None, "code", "price"], [None, codes[0], "12.50"], [None, codes[1], "1.5E+03"]]
    path = workbook(tmp_path / "b.xlsx", Data=cells)
    expected = [{"code": codes[0], "price": 12.5}, {"code": codes[1], "price": 1500.0}]
    with pytest.warns(wm.Notice, match='column "code" is text'):
        assert rows(wm.read(path)) == expected
    assert [row["code"] for row in rows(wm.read(path, types={"code": "float64"}))] == [
        float(code) for code in codes
    ]
    # The same holds if an earlier workbook has only numbers there.
    first = workbook(tmp_path / "a.xlsx", Data=[["code", "price"], [5, 1]])
    with pytest.warns(wm.Notice, match='column "code" is text'):
        groups = rows(wm.groupby([first, path], "code", "count(*) as n"))
    assert sorted(row["code"] for row in groups) == sorted(["5", *codes])


def test_the_three_kinds_of_workbook_agree(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "name": ["é", "b"], "x": [1.5, -2.25]})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame.to_excel(tmp_path / "t.ods", index=False)
    book = xlwt.Workbook()
    sheet = book.add_sheet("t")
    for row, cells in enumerate([list(frame), *frame.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(tmp_path / "t.xls")
    for name in ("t.xlsx", "t.ods", "t.xls"):
        assert rows(wm.read(tmp_path / name)) == frame.to_dict("records")
        assert rows(wm.read((tmp_path / name).read_bytes())) == frame.to_dict("records")


def test_a_sheet_is_named_only_where_several_hold_a_table(tmp_path):
    table = [["a", "b"], [1, 2]]
    one = workbook(tmp_path / "one.xlsx", Notes=[["Read me"]], Data=table, Empty=[])
    assert rows(wm.read(one)) == [{"a": 1, "b": 2}]
    two = workbook(tmp_path / "two.xlsx", Old=table, New=[["a", "b"], [3, 4]])
    with pytest.raises(wm.DataError, match="Old.*New.*each hold a table"):
        wm.read(two)
    assert rows(wm.read(two, sheet="new")) == [{"a": 3, "b": 4}]
    with pytest.raises(wm.DataError, match="no sheet"):
        wm.read(two, sheet="Other")


def test_a_formula_without_its_value_is_an_error(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Data=[["a", "b"], [1, "=A2*2"]])
    with pytest.raises(wm.DataError, match="row 2, column 2 has no saved value"):
        wm.read(path)


def test_an_archive_of_tables_is_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("2024/a.csv", "n,k\n1,x\n")
        archive.writestr("2025/b.csv", "k,n\ny,2\n", zipfile.ZIP_STORED)
        archive.writestr("__MACOSX/2024/._a.csv", b"\0\5")
    both = [{"n": 1, "k": "x"}, {"n": 2, "k": "y"}]
    assert rows(wm.read(tmp_path / "all.zip")) == both
    assert rows(wm.read(tmp_path / "all.zip/*/b.csv")) == both[1:]
    assert rows(wm.read(tmp_path / "all.zip/2024/a.csv")) == both[:1]


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress], ids=["gz", "xz"])
def test_streams_follow_each_other_and_damage_is_an_error(pack, device):
    text = TEXT[: TEXT.index(b"\n50000,") + 1]
    packed = pack(text[:999]) + pack(text[999:])
    assert rows(wm.agg(packed, "sum(id) as s", device=device)) == [{"s": sum(range(50_000))}]
    middle = len(packed) // 2
    flipped = packed[:middle] + bytes([packed[middle] ^ 1]) + packed[middle + 1 :]
    # A bad row may come before the checksum.
    for damaged in (packed[:-9], flipped):
        with pytest.raises((OSError, wm.DataError)):
            wm.agg(damaged, "sum(id)", device=device)


@pytest.mark.parametrize("extension, codec", [("gz", "gzip"), ("zst", "zstd"), ("bz2", "bz2")])
def test_compressed_output_does_not_depend_on_the_threads(tmp_path, command, extension, codec):
    (tmp_path / "t.csv").write_bytes(TEXT)
    paths = [tmp_path / f"{threads}.csv.{extension}" for threads in (1, 3)]
    for path in paths:
        command("convert", tmp_path / "t.csv", "-o", path, "--threads", path.name[0])
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert pa.input_stream(paths[0], compression=codec).read() == TEXT


def test_nested_json_becomes_lists_and_structs(tmp_path, command, device):
    records = [
        {"id": 1, "user": {"name": "Ann", "age": 30}, "tags": ["a", "b"], "x": [[1.5], []]},
        {"id": 2, "user": {"name": "", "age": None}, "tags": [], "x": None},
        {"id": 3, "user": None, "tags": [None], "x": [[2]]},
    ]
    path = tmp_path / "t.json.bz2"
    path.write_bytes(bz2.compress(json.dumps(records, indent=2).encode()))
    assert rows(wm.read(path, device=device)) == records
    command("convert", path, "-o", tmp_path / "t.parquet", "--device", device)
    assert pq.read_table(tmp_path / "t.parquet").to_pylist() == records
    command("convert", tmp_path / "t.parquet", "-o", tmp_path / "back.json")
    assert json.loads((tmp_path / "back.json").read_bytes()) == records
    query = f"select \"user\".name as name, unnest(tags) as tag from '{path}' where id = 1"
    assert rows(wm.sql(query, device=device)) == [{"name": "Ann", "tag": tag} for tag in "ab"]


def test_json_of_pandas_is_the_frame(tmp_path):
    frame = pd.DataFrame({"a/b": ["x/é", None], "n": [1, 2], "x": [0.5, None]})
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "t.json", orient="records")
    expected = [{"a/b": "x/é", "n": 1, "x": 0.5}, {"a/b": None, "n": 2, "x": None}]
    assert rows(wm.read(tmp_path / "t.jsonl")) == rows(wm.read(tmp_path / "t.json")) == expected


@pytest.mark.parametrize("late", ["FALSE", "yes", "t", "1", "NA", " true"])
@pytest.mark.parametrize("where", ["n >= 0", "n = 0"])
def test_bools_that_are_presumed_get_the_type_of_a_survey(tmp_path, command, late, where, device):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"n,b\n" + b"0,true\n" * 99_999 + f"1,{late}\n".encode()))
    words = ["convert", path, "--where", where, "--to", "arrow", "--device", device]
    command(*words, "-o", tmp_path / "t.arrow")
    assert (tmp_path / "t.arrow").read_bytes() == command(*words)


@pytest.mark.parametrize("late", ["31.12.2024", "31.12.2024 10:30", "2024-12-31", "1.2.24", "NA"])
@pytest.mark.parametrize("where", ["n >= 0", "n = 0"])
def test_dates_that_are_presumed_get_the_type_of_a_survey(tmp_path, command, late, where, device):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"n,d\n" + b"0,24.03.2021\n" * 99_999 + f"1,{late}\n".encode()))
    words = ["convert", path, "--where", where, "--to", "arrow", "--device", device]
    command(*words, "-o", tmp_path / "t.arrow")
    assert (tmp_path / "t.arrow").read_bytes() == command(*words)


@pytest.mark.parametrize("folder", [".", "nowhere"])
def test_a_long_text_is_kept_for_the_second_pass_or_decoded_again(tmp_path, command, folder):
    lines = [b'{"id":%d,"note":"%s"}\n' % (row, b"x" * 500) for row in range(40_000)]
    text = b"".join(lines)
    (tmp_path / "t.jsonl.gz").write_bytes(gzip.compress(text, 1))
    flags = ["--to=jsonl", "--temp-dir", tmp_path / folder]
    assert command("convert", tmp_path / "t.jsonl.gz", *flags) == text
