"""Time and peak memory of an exact ROC AUC from a large Parquet file, against the alternatives.

    python benches/files.py [--rows 100000000] [--repeats 3] [--only NAME ...]

Needs duckdb, polars, rapidstats and dask. Each run is a fresh process, timed from start to exit;
its peak memory is that of its largest process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

# Scores are 53 random bits, so all but a few are distinct. The labels follow them.
WRITE = """
import duckdb, sys
duckdb.execute('SET enable_progress_bar = false')
duckdb.sql('''
    SELECT (hash(i, 1) / 2**64 < p)::BIGINT AS label, p
    FROM (SELECT i, (hash(i) >> 11) / 2**53 AS p FROM range($rows) AS rows(i))
''', params={'rows': int(sys.argv[2])}).write_parquet(sys.argv[1])
"""
IN_MEMORY = """
import polars, sys, {0}
frame = polars.read_parquet(sys.argv[1])
print({1}(frame['label'], frame['p']))
"""
SQL = """
import duckdb, sys
duckdb.execute('SET enable_progress_bar = false')
print(duckdb.execute('''
    WITH levels AS (
        SELECT p, sum(label) AS positives, sum(1 - label) AS negatives
        FROM read_parquet($path) GROUP BY p
    ), swept AS (
        SELECT *, sum(negatives) OVER (ORDER BY p ROWS UNBOUNDED PRECEDING) AS reached FROM levels
    )
    SELECT sum(positives * (2 * reached - negatives)) / (2 * sum(positives) * sum(negatives))
    FROM swept
''', {'path': sys.argv[1]}).fetchall()[0][0])
"""
DASK = """
import dask.dataframe, distributed, fastclf, sys
with distributed.Client(n_workers=2, threads_per_worker=1, memory_limit='800MB', silence_logs=50,
                        host='127.0.0.1', dashboard_address='127.0.0.1:0'):
    frame = dask.dataframe.read_parquet(sys.argv[1], split_row_groups=16)
    print(fastclf.evaluate('label', y_score='p', data=frame).metrics['roc_auc_score'])
"""
REPORT = ["-m", "fastclf", "report", "--true", "label", "--score", "p", "--json"]
CONTENDERS = {
    "report": REPORT,
    "report-4GB": [*REPORT, "--memory-limit", "4GB"],
    "polars+fastclf": ["-c", IN_MEMORY.format("fastclf", "fastclf.roc_auc_score")],
    "dask+fastclf": ["-c", DASK],
    "polars+rapidstats": [
        "-c",
        IN_MEMORY.format("rapidstats.metrics", "rapidstats.metrics.roc_auc"),
    ],
    "duckdb-sql": ["-c", SQL],
}


def measure(arguments: list[str], folder: str) -> tuple[float, float, float]:
    """The seconds, the peak resident megabytes and the AUC of one run."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, cwd=folder
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"a run failed with wait status {status}")
    found = json.loads(output)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return seconds, megabytes, found["roc_auc_score"] if isinstance(found, dict) else found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run is shown")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "scores.parquet")
        subprocess.run([sys.executable, "-c", WRITE, path, str(options.rows)], check=True)
        os.sync()  # or the first runs would compete with the writing of the file
        print(f"{options.rows:,} rows, {os.path.getsize(path) / 1e6:,.0f} MB of Parquet")
        print(f"{'':18}{'seconds':>9}{'peak MB':>9}  ROC AUC")
        answers = {}
        for name in options.only:
            runs = [measure([*CONTENDERS[name], path], folder) for _ in range(options.repeats)]
            seconds, megabytes, areas = zip(*runs, strict=True)
            answers[name] = areas[0]
            print(f"{name:18}{min(seconds):9.2f}{max(megabytes):9,.0f}  {areas[0]!r}", flush=True)
    ours = {area for name, area in answers.items() if "report" in name or "fastclf" in name}
    if len(ours) > 1 or max(answers.values()) - min(answers.values()) > 1e-9:
        sys.exit("the answers differ")


if __name__ == "__main__":
    main()
