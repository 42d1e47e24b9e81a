"""Memory and the cost of a checkpoint, with a full buffer of a million steps."""

import multiprocessing
import tempfile
from typing import Any

import psutil

from benchmarks.tools import job_of, timed, train_watched

FULL = 1_000_000
NEW = 200_000  # steps between two checkpoints: more than a CPU trains in the default 300 s


def _measure() -> None:
    def watch(training: Any) -> None:
        if training.step in (FULL - NEW, FULL):
            seconds = timed(lambda: training._checkpoint(training.members[0]))
            if training.step == FULL:
                print(f"Saving {NEW:,} new steps: {seconds:.2f} s, {seconds / 300:.2%} of 300 s")
        if training.step in (FULL + 5000, FULL + 25_000):
            buffer = training.learner.replay._rows.nbytes / 1e6
            beyond = psutil.Process().memory_info().rss / 1e6 - buffer
            print(
                f"At step {training.step:,}: the buffer's {buffer:.0f} MB and {beyond:.0f} MB more"
            )

    job = job_of(
        "TD3-MC",
        total_steps=FULL + 25_000,
        warmup_steps=FULL,
        learning_starts=FULL - 100,
        eval_every=FULL + 100,
    )
    with tempfile.TemporaryDirectory() as folder:
        train_watched(job.model_copy(update={"artifacts": folder}), watch)


def main() -> None:
    process = multiprocessing.get_context("spawn").Process(target=_measure)
    process.start()
    process.join()
