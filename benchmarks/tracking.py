"""Storing 40 runs of 1,000 points and comparing them, beside MLflow on SQLite."""

import contextlib
import itertools
import os
import sqlite3
import sys
from pathlib import Path

import httpx

from benchmarks.cpu import cpu_seconds
from benchmarks.tools import curve, fill_study, interleaved, laboratory, timed
from tests.servers import free_port, until

RUNS, POINTS, ROUNDS = 40, 1000, 3


def _bytes(database: Path) -> int:
    with contextlib.closing(sqlite3.connect(database)) as connection:
        (size,) = connection.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
    return int(size)


def main() -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    with laboratory() as lab, contextlib.chdir(lab.folder):
        ours = lab.serve()
        files = {"critlab": lab.folder / "data" / "critlab.db", "MLflow": lab.folder / "mlflow.db"}
        mlflow = MlflowClient(f"sqlite:///{files['MLflow']}")  # with no server between: its fastest
        theirs: list[str] = []
        numbers = itertools.count()
        empty = {name: _bytes(file) for name, file in files.items()}

        def fill_mlflow() -> None:
            for seed in range(RUNS):
                theirs.append(mlflow.create_run("0").info.run_id)
                points = zip(*curve(seed).values(), strict=True)
                mlflow.log_batch(
                    theirs[-1], [Metric("eval/return", v, 0, step) for step, v in points]
                )

        fills = {"critlab": lambda: timed(lambda: fill_study(lab, f"s{next(numbers)}", RUNS, 1))}
        filled = interleaved(fills | {"MLflow": lambda: timed(fill_mlflow)}, ROUNDS)

        port = free_port()
        store = ["--backend-store-uri", f"sqlite:///{files['MLflow']}", "--workers", 1]
        server = lab.start(
            [sys.executable, "-m", "mlflow", "server", *store, "--port", port],
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as http:
            until(lambda: http.get("health").is_success)
            sampled = {"run_ids": theirs[:RUNS], "metric_key": "eval/return", "max_results": 320}

            def compare_theirs() -> None:
                route = "ajax-api/2.0/mlflow/metrics/get-history-bulk-interval"
                http.get(route, params=sampled).raise_for_status()

            def compare_ours() -> None:  # a new address each time, which no cache has seen
                query = {"seeds": True, "max_points": 320, "window": next(numbers)}
                lab.http.get("studies/s0/curves", params=query).raise_for_status()

            compared = interleaved(
                {"critlab": lambda: timed(compare_ours), "MLflow": lambda: timed(compare_theirs)}, 9
            )
            servers = {
                "critlab": lambda: cpu_seconds(ours, compare_ours),
                "MLflow": lambda: cpu_seconds(server, compare_theirs),
            }
            used = interleaved(servers, 5)
        for name, file in files.items():
            size = (_bytes(file) - empty[name]) / (ROUNDS * RUNS * POINTS)
            rate, delay = RUNS * POINTS / filled[name], 1000 * compared[name]
            print(
                f"{name}: {rate:,.0f} points/s, {size:.0f} bytes a point, {delay:.0f} ms to compare"
            )
    ingest, compare, cpu = (each["MLflow"] / each["critlab"] for each in (filled, compared, used))
    print(
        f"ingest {ingest:.1f}x, comparison {compare:.1f}x, and {cpu:.1f}x in the servers' CPU time"
    )
