"""The standard module is the reference throughout."""

import array
import bz2
import io
import os
import random
from pathlib import Path

import pytest
import warpmill as wm


def sample(seed, size):
    rng = random.Random(seed)
    words = [rng.randbytes(rng.randrange(9)) for _ in range(300)] + [b"\n"] * 30 + [b"a" * 300]
    return b"".join(rng.choices(words, k=size // 3))[:size]


DATA = sample(1, 350_000)
PACKED = bz2.compress(DATA, 1)


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except (EOFError, OSError, TypeError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("size", [0, 1, 350_000])
def test_each_reads_what_the_other_writes(size, device):
    data = DATA[:size]
    packed = wm.bz2.compress(data, 1, device=device)
    assert bz2.decompress(packed) == data
    assert packed == wm.bz2.compress(bytearray(data), 1, device="cpu", threads=1)
    assert wm.bz2.decompress(bz2.compress(data, 1) * 2, device=device) == data * 2


def test_data_longer_than_a_call_takes():
    data = array.array("q", range(700)) * 900
    assert wm.bz2.decompress(memoryview(wm.bz2.compress(data))) == data.tobytes()


@pytest.mark.parametrize(
    "packed",
    [
        b"",
        b"BZ",
        b"text",
        PACKED[:-1],
        PACKED + b"BZ",
        PACKED[:99] + PACKED[100:],
        "text",
    ],
    ids=range(7),
)
def test_faults_are_the_same_exceptions(packed):
    def read(module):
        return module.open(io.BytesIO(packed)).read()

    assert outcome(wm.bz2.decompress, packed) == outcome(bz2.decompress, packed)
    assert outcome(read, wm.bz2) == outcome(read, bz2)


@pytest.mark.parametrize("rest", [b"\0", b"X" + PACKED[1:]], ids=["zero", "damaged header"])
def test_other_bytes_after_a_stream_are_left_out_with_a_notice(rest):
    assert bz2.decompress(PACKED + rest) == DATA
    with pytest.warns(wm.Notice, match="other bytes follow"):
        assert wm.bz2.decompress(PACKED + rest) == DATA
    with wm.bz2.open(io.BytesIO(PACKED + rest)) as file:
        with pytest.warns(wm.Notice, match="other bytes follow"):
            assert b"".join(file) == DATA
        assert file.read() == b""


@pytest.mark.parametrize(
    "call",
    [
        lambda module: module.compress(b"", 0),
        lambda module: module.compress(b"", "9"),
        lambda module: module.compress("text"),
        lambda module: module.BZ2Compressor(10),
        lambda module: module.BZ2File(7.5),
        lambda module: module.BZ2File(io.BytesIO(), "rt"),
        lambda module: module.BZ2File(io.BytesIO(), "w").read(),
        lambda module: module.BZ2File(io.BytesIO(), "w").seek(0),
        lambda module: module.BZ2File(io.BytesIO()).write(b""),
        lambda module: module.open("no/such/file"),
        lambda module: module.open(__file__, "x"),
        lambda module: module.open(__file__, "rbt"),
        lambda module: module.open(__file__, encoding="utf-8"),
        lambda module: module.BZ2Decompressor().decompress(b"text"),
        lambda module: module.BZ2Decompressor().decompress(b"BZh9 and no block"),
        lambda module: module.BZ2Decompressor().decompress(PACKED[:-2] + b"\0\0"),
        lambda module: module.BZ2Decompressor().decompress(PACKED[:10] + b"\0" + PACKED[11:]),
    ],
)
def test_bad_calls_are_the_same_exceptions(call):
    expected = outcome(call, bz2)
    assert isinstance(expected, type) and outcome(call, wm.bz2) is expected


def test_a_file_reads_and_seeks_alike():
    rng = random.Random(2)
    files = [module.BZ2File(io.BytesIO(PACKED * 2)) for module in (wm.bz2, bz2)]
    for _ in range(60):
        size = rng.choice([0, 1, 100, 150_000])
        name, *arguments = rng.choice(
            [("read", size), ("readline",), ("readlines", 50), ("tell",), ("seek", size, 1)] * 3
            + [("seek", size), ("seek", -size, 2), ("read",)]
        )
        ours, theirs = (getattr(file, name)(*arguments) for file in files)
        assert ours == theirs, (name, arguments)
    with files[0] as file:
        assert file.seek(3) == 3 and DATA[3:].startswith(file.peek()) and file.read1(2) == DATA[3:5]
        assert file.readinto(buffer := bytearray(4)) == 4 and buffer == DATA[5:9]
    assert file.closed and outcome(file.read) is ValueError


def test_files_are_written_appended_to_and_read_as_text(tmp_path, device):
    path = tmp_path / "t.bz2"
    with wm.bz2.open(path, "wt", encoding="utf-8", device=device) as file:
        file.write("Köln\nBo")
    with wm.bz2.BZ2File(os.fsencode(path), "a") as file:
        file.writelines([b"n", b"n\n"])
        assert (file.tell(), file.mode, file.writable(), file.seekable()) == (3, "wb", True, False)
    for module in (bz2, wm.bz2):
        with module.open(path, "rt", encoding="utf-8") as file:
            assert list(file) == ["Köln\n", "Bonn\n"]
    with pytest.raises(wm.GpuError):
        wm.bz2.open(path, "w", device="gpu:99")
    assert bz2.decompress(path.read_bytes()).endswith(b"Bonn\n")


def test_a_given_file_stays_open_and_its_errors_pass():
    class Failing(io.BytesIO):
        def read(self, size):
            raise KeyError("mine")

    wm.bz2.BZ2File(given := io.BytesIO(), "w").close()
    assert given.getvalue() == bz2.compress(b"")
    with pytest.raises(KeyError, match="mine"):
        wm.bz2.open(Failing()).read()


def test_a_compressor_gives_the_same_stream_in_parts():
    compressor = wm.bz2.BZ2Compressor(1)
    parts = [compressor.compress(DATA[at : at + 9999]) for at in range(0, len(DATA), 9999)]
    assert b"".join(parts) + compressor.flush() == wm.bz2.compress(DATA, 1)
    assert outcome(compressor.flush) is outcome(compressor.compress, b"") is ValueError


def check_decompressor(packed, data, step, most):
    decompressor, file, parts = wm.bz2.BZ2Decompressor(), io.BytesIO(packed + b"BZh9 next"), []
    while not decompressor.eof:
        more = file.read(step) if decompressor.needs_input else b""
        assert more or not decompressor.needs_input
        parts.append(decompressor.decompress(more, most))
        assert most < 0 or len(parts[-1]) <= most
    assert b"".join(parts) == data
    assert decompressor.unused_data + file.read() == b"BZh9 next"
    assert outcome(decompressor.decompress, b"") is EOFError


@pytest.mark.parametrize("step, most", [(7, -1), (5000, 999), (10**6, 10**5), (10**6, -1)])
def test_a_decompressor_stops_at_the_end_of_its_stream(step, most):
    check_decompressor(PACKED, DATA, step, most)
    check_decompressor(bz2.compress(b""), b"", step, most)
    check_decompressor(bz2.compress(b"ab" * 9), b"ab" * 9, 1, most)


def test_a_decompressor_gives_blocks_before_the_end():
    start = wm.bz2.BZ2Decompressor().decompress(PACKED[:-1000])
    assert start and start == bz2.BZ2Decompressor().decompress(PACKED[:-1000])


def test_a_decompressor_takes_a_magic_number_within_a_block_as_data():
    # A block lists the bytes that it uses as bits, sixteen to a word, so these spell the number.
    used = [bit for bit in range(48) if 0x314159265359 >> (47 - bit) & 1]
    packed = bz2.compress(data := bytes(used))
    assert f"{int.from_bytes(packed, 'big'):b}".count(f"{0x314159265359:048b}") == 2
    check_decompressor(packed, data, 3, -1)


def fed_in_parts(module, packed, step):
    """What a decompressor has given after each part, and whether it has ended."""
    decompressor = module.BZ2Decompressor()
    parts = [decompressor.decompress(packed[at : at + step]) for at in range(0, len(packed), step)]
    return parts, decompressor.eof


@pytest.mark.parametrize("step", [1, 1000])
def test_a_decompressor_finds_damage_and_cuts_where_the_standard_one_does(step):
    packed = bz2.compress(DATA[:200])
    # The end mark and the checksum after it take the last ten bytes, but for some padding.
    for at in range(len(packed) - 10, len(packed) - 1):
        damaged = packed[:at] + bytes([packed[at] ^ 0x10]) + packed[at + 1 :]
        assert outcome(fed_in_parts, wm.bz2, damaged, step) is OSError
    for end in range(len(packed) + 1):
        ours, theirs = (fed_in_parts(module, packed[:end], step) for module in (wm.bz2, bz2))
        assert ours == theirs
    assert outcome(fed_in_parts, wm.bz2, packed[:-10] + b"\xff\xff\xff", step) is OSError


def test_a_decompressor_refuses_a_block_without_an_end():
    # After its checksum: no origin, one byte in use, two tables, one selector and a first length.
    start = f"{0:025b}{0x8000:016b}{0x8000:016b}{2:03b}{1:015b}0{5:05b}"
    # Steps up and down from that length can go on for ever.
    bits = (start + "1011" * 9)[:96]
    steps = int(bits[-8:], 2).to_bytes(1, "big") * (64 << 20)
    with pytest.raises(OSError, match="a block has no end"):
        wm.bz2.BZ2Decompressor().decompress(PACKED[:14] + int(bits, 2).to_bytes(12, "big") + steps)


def test_public_files_decode_alike():
    if not (folder := os.environ.get("WARPMILL_TEST_DATA")):
        pytest.skip("WARPMILL_TEST_DATA is not set")
    paths = [path for path in Path(folder, "bzip2").rglob("*.bz2") if path.stat().st_size < 50_000]
    assert paths
    for path in paths:
        packed = path.read_bytes()
        ours, theirs = (
            outcome(module.BZ2Decompressor().decompress, packed, 1 << 20)
            for module in (wm.bz2, bz2)
        )
        assert ours == theirs, path
