"""Large imports: the server's memory, and how long another run's writes wait meanwhile."""

import gzip
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from benchmarks.tools import laboratory
from critlab import InvalidInput, limits

RUN = {"method": "m", "env": "e"}


def write_export(folder: Path, points: int) -> None:
    """As critlab exports them: 100 runs, with a point in each row of 70 bytes."""
    values = np.random.default_rng(0).normal(0, 1000, points // 100)
    with (folder / "points.csv").open("w") as file:
        file.write("run,method,env,seed,status,settings,metric,step,value\n")
        for seed in range(100):
            start = f"run-{seed:04},m,e,{seed},succeeded,,eval/return"
            file.writelines(f"{start},{100 * n},{value:.17f}\n" for n, value in enumerate(values))


def write_seeds(folder: Path, runs: int) -> None:
    for seed in range(runs):
        (folder / f"seed_{seed}.csv").write_text(f"step,eval/return\n0,0\n1000,1\n2000,{seed}\n")


def write_rows(folder: Path, rows: int) -> None:
    (folder / "a.csv").write_text("step,return\n" + "1,1\n" * rows)


def write_zeros(folder: Path, size: int) -> None:
    (folder / "a.csv.gz").write_bytes(gzip.compress(bytes(2**24)) * (size // 2**24))


def measure(name: str, write: Callable[[Path, int], None], size: int) -> None:
    with laboratory() as lab:
        (folder := lab.folder / "logs").mkdir()
        write(folder, size)
        server = psutil.Process(lab.serve().popen.pid)
        other = lab.http.post("runs/external", json=RUN | {"study": "other"}).json()["id"]
        waits, memory, done = [0.0], [0], threading.Event()

        def keep_writing() -> None:
            while not done.wait(0.05):
                began = time.perf_counter()
                point = {"a": {"steps": [len(waits)], "values": [0]}}
                lab.http.post(f"runs/{other}/metrics", json=point).raise_for_status()
                waits.append(time.perf_counter() - began)
                memory.append(server.memory_info().rss)

        (writer := threading.Thread(target=keep_writing)).start()
        began, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        try:
            imported = lab.client.import_files(folder, study="imported", **RUN)
        except InvalidInput:
            imported = {}
        seconds, cpu = time.perf_counter() - began, sum(server.cpu_times()[:2]) - cpu
        if imported:
            lab.client.undo_import(imported)
        done.set()
        writer.join()
        mebibytes = sum(file.stat().st_size for file in folder.iterdir()) / 2**20
        print(
            f"{size:,} {name}, {mebibytes:.0f} MiB: {'imported' if imported else 'refused'} in "
            f"{seconds:.1f} s ({cpu:.1f} CPU s), server at most {max(memory) / 2**20:.0f} MiB, "
            f"longest other write {max(waits):.2f} s (median {np.median(waits):.3f} s)",
            flush=True,
        )


def main() -> None:
    for points in (300_000, 3_000_000):
        measure("points in one CSV", write_export, points)
    for runs in (1000, 10_000):
        measure("files of one run each", write_seeds, runs)
    measure("rows", write_rows, limits.POINTS_PER_IMPORT + 1)
    measure("unpacked bytes", write_zeros, 40 * limits.UPLOAD_BYTES)
