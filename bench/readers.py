"""Has readers of Parquet, which may be old releases, check a file that Warpmill wrote.

It fails unless each finds the values that PyArrow finds in an Arrow file of the same rows.
"""

import argparse
from typing import Any

import pyarrow
import pyarrow.feather


def read_with_polars(path: str) -> tuple[str, Any]:
    import polars

    return polars.__version__, polars.read_parquet(path).to_arrow()


def read_with_datafusion(path: str) -> tuple[str, Any]:
    import datafusion

    # With one partition, the rows stay in their order.
    config = datafusion.SessionConfig().with_target_partitions(1)
    frame = datafusion.SessionContext(config).read_parquet(path)
    return datafusion.__version__, frame.to_arrow_table()


def read_with_fastparquet(path: str) -> tuple[str, Any]:
    import fastparquet

    frame = fastparquet.ParquetFile(path).to_pandas()
    return fastparquet.__version__, pyarrow.Table.from_pandas(frame)


READERS = {
    "polars": read_with_polars,
    "datafusion": read_with_datafusion,
    "fastparquet": read_with_fastparquet,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parquet")
    parser.add_argument("arrow")
    job = parser.parse_args()
    expected = pyarrow.feather.read_table(job.arrow)
    checked = []
    for reader, read in READERS.items():
        version, found = read(job.parquet)
        # Each reader has its own types for text and times.
        found = found.cast(expected.schema)
        for name in expected.column_names:
            if not found[name].equals(expected[name]):
                raise SystemExit(f"{reader} {version} finds other values in the column {name}")
        checked.append(f"{reader} {version}")
    print(", ".join(checked))


if __name__ == "__main__":
    main()
