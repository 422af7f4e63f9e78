"""Has DuckDB, Polars and PyArrow write one table as Parquet, with each of their codecs.

It fails unless Warpmill reads the values that PyArrow reads. The Rust test
`files_of_peers_are_the_same_on_each_device` then compares its devices on the same files.
"""

import argparse
import subprocess
from pathlib import Path
from typing import Any

import duckdb
import numpy
import polars
import pyarrow
import pyarrow.parquet

ROWS = 3000


def table() -> Any:
    """Columns that repeat and that do not, some with missing values."""
    random = numpy.random.default_rng(1)
    wide = random.integers(-(2**62), 2**62, ROWS)
    few = random.integers(0, 9, ROWS)
    gaps = random.random(ROWS) < 0.2
    return pyarrow.table(
        {
            "wide": wide,
            "rising": numpy.arange(ROWS, dtype=numpy.int32),
            "narrow": pyarrow.array(few.astype(numpy.int8), mask=gaps),
            "real": pyarrow.array(wide / 7, mask=gaps),
            "single": (few / 3).astype(numpy.float32),
            "holds": pyarrow.array(few > 4, mask=gaps),
            "day": (wide % 40_000).astype("datetime64[D]"),
            "time": (wide % 2**50).astype("datetime64[us]"),
            "price": pyarrow.array(few.astype(numpy.int8)).cast(pyarrow.decimal128(12, 2)),
            "town": pyarrow.array([f"Köln {number}" for number in few], mask=gaps),
            "name": [f"n{number}" for number in wide],
        }
    )


def write_all(rows: Any, folder: Path) -> None:
    for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd"):
        for version in ("1.0", "2.0"):
            path = folder / f"pyarrow-{codec}-{version}.parquet"
            pyarrow.parquet.write_table(rows, path, compression=codec, data_page_version=version)
    for codec in ("uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"):
        frame: Any = polars.DataFrame(rows)
        frame.write_parquet(folder / f"polars-{codec}.parquet", compression=codec)
        for version in ("v1", "v2"):
            path = folder / f"duckdb-{codec}-{version}.parquet"
            options = f"compression {codec}, parquet_version {version}"
            duckdb.execute(f"copy rows to $path ({options})", {"path": str(path)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--warpmill", default="warpmill")
    job = parser.parse_args()
    job.folder.mkdir(parents=True, exist_ok=True)
    rows = table()
    write_all(rows, job.folder)
    paths = sorted(job.folder.glob("*.parquet"))
    for path in paths:
        command = [job.warpmill, "convert", path, "--to", "arrow"]
        written = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        if not pyarrow.ipc.open_file(written).read_all().cast(rows.schema).equals(rows):
            raise SystemExit(f"Warpmill finds other values in {path}")
    print(f"Warpmill reads the {len(paths)} Parquet files of DuckDB, Polars and PyArrow.")


if __name__ == "__main__":
    main()
