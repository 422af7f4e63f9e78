"""How calls get on with the rest of a process: imports, signals, threads, forks and files."""

import bz2
import errno
import gzip
import io
import os
import re
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy
import pytest
import warpmill as wm


def test_import_loads_no_other_package_and_no_driver(python):
    script = (
        "import sys; before = set(sys.modules); import warpmill;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names,"
        "      'libcuda' in open('/proc/self/maps').read())"
    )
    assert python("-c", script) == b"warpmill False\n"


def test_every_public_name_is_there():
    assert all(getattr(wm, name) for name in wm.__all__)
    assert not hasattr(wm, "read_excel")


def test_the_command_has_its_statuses(command, sales):
    assert command("agg", "count(*) as n", input=sales.read_bytes()) == b"n\n10\n"
    assert command("--version").decode() == f"warpmill {wm.__version__}\n"
    assert b"Usage: warpmill groupby" in command("groupby", status=2)
    assert command("bzip2", "-d", input=command("bzip2", input=b"text")) == b"text"


def test_ctrl_c_ends_the_command():
    words = [sys.executable, "-m", "warpmill", "agg", "count(*)"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, bufsize=0) as process:
        # This is more than a pipe holds, so the command is reading once it has been written.
        process.stdin.write(b"1\n" * 500_000)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


@pytest.mark.parametrize(
    "call",
    [
        lambda path, root: wm.agg(path, "sum(a)"),
        lambda path, root: wm.read_csv(path, where="a > 1"),
        lambda path, root: list(wm.read_csv(path, where="a > 1", batches=True)),
        lambda path, root: wm.stats(path),
        lambda path, root: wm.scan(path, root / "examples/commas.toml"),
    ],
)
def test_ctrl_c_ends_a_job_that_has_let_go_of_the_interpreter(call, tmp_path, root):
    os.mkfifo(path := tmp_path / "endless")

    def write():
        with pytest.raises(BrokenPipeError), open(path, "wb", buffering=0) as pipe:
            pipe.write(b"a\n")
            for number in range(20_000):
                pipe.write(b"1\n" * 50_000)
                if number == 20:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        with pytest.raises(KeyboardInterrupt):
            call(path, root)
        writer.result(60)


def work(number, device):
    values = numpy.arange(number, number + 50_001)
    text = b"a\n" + b"%d\n" % number * 1000
    return (
        wm.agg(text, "sum(a) as s", device=device).to_pydict()["s"] == [1000 * number]
        and wm.median(values, device=device) == number + 25_000
        and wm.bz2.decompress(wm.bz2.compress(text, device=device), device=device) == text
    )


def test_threads_call_at_once(device):
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(24), [device] * 24))


def in_fork(check):
    if (child := os.fork()) == 0:
        try:
            signal.alarm(60)
            check()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_goes_on_with_the_cpu(device, sales):
    assert work(1, device) and work(2, "auto")
    table, batches = wm.read_csv(sales), wm.read_csv(sales, batches=True)

    def check():
        assert work(3, "auto") and len(table.to_pydict()["town"]) == 10
        with pytest.raises(wm.GpuError, match="fork"):
            work(4, "gpu")
        with pytest.raises(RuntimeError, match="fork"):
            next(batches)

    # Asking for a GPU counts as using the driver, whether or not there is one.
    with pytest.raises(wm.GpuError):
        wm.read_csv(sales, device="gpu:99")
    in_fork(check)
    assert len(next(batches)) == 10


MANY_CALLS = """
import os, warpmill as wm

def has_asked_for_gpu():
    if (child := os.fork()) == 0:
        try:
            wm.agg(b"a\\n1\\n", "sum(a)", device="gpu:99")
        except wm.GpuError as error:
            os._exit("fork" in str(error))
    return os.waitpid(child, 0)[1] != 0

# Only the CPU has this aggregate, so no call opens the GPU for itself.
rows = b"town\\n" + b"Bonn\\n" * 20_000_000
answers = []
while len(answers) < 200 and not has_asked_for_gpu():
    answers.append(wm.agg(rows, "max(lower(town)) as a", threads=1).to_pydict())
print(2 <= len(answers) < 200, all(answer == {"a": ["bonn"]} for answer in answers))
"""


def test_many_calls_open_the_gpu_for_those_to_come(python):
    assert python("-W", "ignore", "-c", MANY_CALLS) == b"True True\n"


@contextmanager
def limited(kind, most):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (most, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


def source_of(number):
    """A table of one row, in each kind of source by turns."""
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    text = f"k,x\nk{number},{number}".encode()
    frame = pyarrow.table({"k": [f"k{number}"], "x": [number]})
    parquet.write_table(frame, stored := io.BytesIO())
    files = [io.BytesIO(text), io.StringIO(text.decode())]
    packed = [gzip.compress(text), bz2.compress(text), stored.getvalue()]
    kinds = [text, frame, *files, *packed]
    return kinds[number % len(kinds)]


def test_more_sources_than_a_process_may_open_files(device, root):
    def sources():
        return [source_of(number) for number in range(900)]

    expected = {"k": [f"k{number}" for number in range(900)], "x": list(range(900))}
    with limited(resource.RLIMIT_NOFILE, 256):
        assert wm.read_csv(sources(), device=device).to_pydict() == expected
        batches = wm.read_csv(sources(), batches=True, device=device)
        assert [x for batch in batches for x in batch.to_pydict()["x"]] == expected["x"]
        groups = wm.groupby(sources(), "k", "median(x) as x", sort="x", device=device)
        assert groups.to_pydict() == expected
        assert wm.stats(sources(), device=device).to_pydict()["rows"] == [900, 900]
        machine = root / "examples/commas.toml"
        one = wm.scan(b"a,b\n", machine, device=device)
        assert len(wm.scan([b"a,b\n"] * 900, machine, device=device)) == 900 * len(one)


def test_a_generator_may_open_its_files_one_by_one(sales):
    def files():
        for _ in range(900):
            with open(sales, "rb") as file:
                yield file

    with limited(resource.RLIMIT_NOFILE, 256):
        assert wm.agg(files(), "count(*) as n").to_pydict() == {"n": [9000]}


def test_a_fault_in_a_late_source_has_its_own_line():
    with pytest.raises(wm.DataError, match="the bytes: line 3, column 1"):
        wm.agg([b"x\n1\n"] * 40 + [b"x\n1\nbad\n", b"", b"x\n1\n"], "sum(x)")


@pytest.mark.parametrize("kind", ["bytes", "file"])
def test_a_full_temporary_folder_is_named(kind, tmp_path, monkeypatch):
    text = b"x\n" + b"1\n" * 9999
    (path := tmp_path / "in.csv").write_bytes(text)
    # A limit on the size of files stands for a full disk.
    with limited(resource.RLIMIT_FSIZE, 1000):
        # The advice to set TMPDIR holds within a process that has already failed.
        for folder in (tmp_path / "first", tmp_path / "second"):
            folder.mkdir()
            monkeypatch.setenv("TMPDIR", str(folder))
            source = {"bytes": text, "file": io.BytesIO(text)}[kind]
            words = f"temporary folder '{folder}': File too large; set TMPDIR"
            with pytest.raises(OSError, match=re.escape(words)) as caught:
                wm.agg(source, "sum(x)")
            assert caught.value.errno == errno.EFBIG
        assert wm.agg(path, "sum(x) as x").to_pydict() == {"x": [9999]}


def test_a_sources_own_error_is_not_blamed_on_the_temporary_folder():
    class Failing:
        def read(self, size):
            raise OSError(errno.EIO, "mine")

    with pytest.raises(OSError, match="mine$"):
        wm.read_csv(Failing())


def test_errors_and_notices_escape_the_controls_in_a_name(tmp_path):
    path = tmp_path / "a\x1b[2J\u202e.csv"
    escaped = re.escape("a\\u{1b}[2J\\u{202e}.csv")
    path.write_text("Title\n\na,b\nx,1\ny,2\n")
    with pytest.warns(wm.Notice, match=escaped):
        wm.agg(path, "sum(b)")
    with pytest.raises(wm.DataError, match=escaped) as caught:
        wm.agg(path, "sum(a)", skip=2)
    assert caught.value.file == str(path)


def test_saving_follows_links_and_leaves_nothing_if_it_is_killed(tmp_path, python):
    pytest.importorskip("sklearn")
    forest = wm.ExtraTreesRegressor(1).fit([[1.0]], [1.0])
    (link := tmp_path / "link").symlink_to("m")
    forest.save(link)
    saved = (tmp_path / "m").read_bytes()
    assert link.is_symlink()

    # A write past the limit ends the process on the spot, as a kill would.
    script = (
        "import resource, signal, sys, warpmill;"
        "forest = warpmill.ExtraTreesRegressor(9).fit([[1.0]], [2.0]);"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10));"
        "forest.save(sys.argv[1])"
    )
    python("-B", "-c", script, link, status=-signal.SIGXFSZ)
    assert sorted(os.listdir(tmp_path)) == ["link", "m"]
    assert link.read_bytes() == saved


def test_an_idle_process_gives_its_memory_back(python):
    # It is the last reference of another library that frees the table.
    script = """
import time, pyarrow, warpmill
def pages():
    return int(open("/proc/self/statm").read().split()[1])
start = pages()
table = pyarrow.table(warpmill.read(b"a,b,c,d\\n" + b"1,2,3,4\\n" * 8_000_000))
taken = pages() - start
del table
while pages() - start > taken / 2:
    time.sleep(0.2)
print("given back")
"""
    assert python("-c", script) == b"given back\n"
