import os
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import warpmill as wm

# A shell starts a job in the background with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@cache
def has_gpu():
    """With WARPMILL_TEST_GPU set, a missing GPU fails the tests that need one."""
    try:
        wm.agg(b"a\n1\n", "sum(a)", device="gpu")
    except wm.GpuError:
        if os.environ.get("WARPMILL_TEST_GPU"):
            raise
        return False
    return True


@pytest.fixture
def gpu():
    if not has_gpu():
        pytest.skip("there is no GPU")


@pytest.fixture
def no_gpu():
    if has_gpu():
        pytest.skip("there is a GPU")


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[3]


@pytest.fixture(scope="session")
def sales(root):
    return root / "examples/sales.csv"


@pytest.fixture(scope="session")
def python():
    """Runs another interpreter, and gives what it wrote."""

    def run(*words, status=0, **options):
        words = [sys.executable, *map(str, words)]
        done = subprocess.run(words, capture_output=True, timeout=120, check=False, **options)
        assert done.returncode == status, done.stderr.decode()
        return done.stdout if status == 0 else done.stderr

    return run


@pytest.fixture(scope="session")
def command(python):
    return lambda *words, **options: python("-m", "warpmill", *words, **options)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two worker processes. Everything listens on loopback only, and there is no dashboard."""
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("dask"),
    )
    # The cluster would give up on a worker that is down again so long after it was first lost.
    patient = pytest.importorskip("dask").config.set(
        {"distributed.deploy.lost-worker-timeout": "1h"}
    )
    with patient, cluster, distributed.Client(cluster) as client:
        yield client
