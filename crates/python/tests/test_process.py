"""How calls get on with the rest of a process: imports, signals, threads and forks."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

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
