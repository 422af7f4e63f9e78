#!/bin/bash
# Takes the figures of docs/performance.md that need a GPU. Most parts are a section of that page.
#
#   bench/figures.sh PROGRAMS FOLDER [PART]...
#
# PROGRAMS is the folder of `warpmill` and `warpmill-bench`. The workloads are kept in FOLDER, and take about
# 100 GB. Python needs the package and the peers. WARPMILL_TEST_DATA gives the queries, RECORD names the
# challenge's record, and CORPUS the file that the tar repeats.
set -euo pipefail
programs=$1
folder=$2
shift 2
here=$(dirname "$0")
queries=$WARPMILL_TEST_DATA/queries
export PYTHONUNBUFFERED=1

bench() {
    "$programs/warpmill-bench" --folder "$folder" "$@"
}

# Times rows beside these peers, and checks that the GPU gives the same bytes with little memory.
beside() {
    local peers=$1
    shift
    bench --runs 3 --gpu-memory 2G --peer-runs 1 --peers "$peers" "$@"
}

alone() {
    bench --peer-runs 0 "$@"
}

sql_times() {
    python3 "$here/sql_times.py" --warpmill "$programs/warpmill" --folder "$folder" \
        --queries "$queries/tpch" --h2o "$(bench --make h2o)" "$@"
}

tables() {
    beside polars h2o-id1 h2o-id3 h2o-median h2o-quantiles h2o-others taxi
}

challenge() {
    alone --runs 3 --gpu-memory 2G --record "$RECORD" 1brc 1brc-10k 1brc-10k-short
}

text_formats() {
    beside duckdb h2o-json json-log
    beside polars h2o-gz h2o-zst
}

parquet() {
    beside polars,duckdb tpch-q1 parquet-id3
    beside polars parquet-to-parquet parquet
}

sql() {
    sql_times csv h2o --devices auto cpu gpu --gpu-memory 2G
    sql_times parquet --devices auto cpu gpu --runs 3 --gpu-memory 2G
    sql_times csv parquet --scale 1
    sql_times cliffs --scale 5 --devices auto cpu gpu --runs 3 --gpu-memory 2G
    # This has a run of its own, since other processes open the GPU sooner while a session holds it.
    sql_times parquet --devices session warm
    python3 "$here/polars_times.py" --tpch "$folder/tpch-10-csv" --h2o "$(bench --make h2o)"
}

sessions() {
    python3 "$here/session_times.py" --folder "$folder" --queries "$queries" --runs 2 tpch clickbench
    python3 "$here/session_times.py" --folder "$folder" --queries "$queries" --runs 2 operators --scale 5
}

# Each row that has a choice of device, on all three.
few_cores() (
    taskset --cpu-list --pid 0-3 "$BASHPID" >/dev/null
    alone --runs 3 tpch-q1 parquet-id3 h2o-json json-log auto
    alone --runs 3 --scale 0.2 cliffs bzip2-cliffs
    alone --runs 2 --corpus "$CORPUS" h2o-id1 h2o-id3 h2o-median h2o-quantiles h2o-others taxi \
        1brc 1brc-10k 1brc-10k-short parquet parquet-to-parquet h2o-gz h2o-zst h2o-bz2 tar
    sql_times parquet --devices auto cpu gpu --runs 3
    sql_times csv h2o --devices auto cpu gpu --no-peer
    sql_times cliffs --scale 5 --devices auto cpu gpu --runs 3
    python3 "$here/package.py" memory arrow forest --h2o "$(bench --make h2o)" \
        --devices auto,cpu,gpu --runs 2 --peer-runs 0
)

first_run() {
    alone first-run
    CUDA_CACHE_PATH=$(mktemp --directory --tmpdir="$folder") python3 "$here/package.py" first
}

odd_input() {
    alone --runs 3 --scale 0.2 cliffs
}

devices() {
    alone --runs 3 auto
}

kernels() {
    alone --scale 0.1 resident resident-rows primitives
}

selection() {
    alone --runs 3 floats
    python3 "$here/top_grid.py" --picture "$folder/topk.svg"
}

bzip() {
    bench --runs 2 --peer-runs 1 --corpus "$CORPUS" --gpu-memory 2G tar
    alone --runs 1 --scale 0.2 bzip2-cliffs
}

# The jobs whose own part does not check them within little of the GPU's memory.
little_memory() {
    alone --runs 1 --gpu-memory 2G h2o-bz2 auto floats float-cliffs float-rows
    alone --runs 1 --gpu-memory 2G --scale 0.2 cliffs bzip2-cliffs
    alone --runs 1 --gpu-memory 2G --peer-trees 10 forest forest-regression forest-wide forest-large
}

package() {
    python3 "$here/package.py" memory arrow floats --h2o "$(bench --make h2o)"
    python3 "$here/package.py" forest --devices auto,cpu --runs 2
    python3 "$here/explanations.py"
}

if [ $# -eq 0 ]; then
    set -- tables challenge text_formats parquet sql sessions few_cores first_run odd_input devices \
        kernels selection bzip little_memory package
fi
for part in "$@"; do
    echo "== $part"
    "$part"
done
