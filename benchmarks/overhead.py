"""The same run through API, worker and database, and by `critlab train`."""

import json
import statistics
from typing import Any

from benchmarks.tools import ENV, interleaved, laboratory

SPEC = {"algo": "td3", "env": ENV, "total_steps": 8000, "device": "cpu"}


def _speed(metrics: dict[str, Any]) -> float:
    return float(statistics.harmonic_mean(metrics["time/steps_per_second"]["values"][1:]))


def main() -> None:
    with laboratory() as lab:
        (lab.folder / "run.json").write_text(json.dumps(SPEC))
        lab.serve("--workers", 1, command="up")
        contenders = {
            "service": lambda: _speed(lab.client.metrics(lab.ended(lab.client.submit(SPEC)))),
            "train": lambda: _speed(json.loads(lab.cli("train", "run.json", "--json"))["metrics"]),
        }
        service, train = interleaved(contenders, 5).values()
    print(
        f"TD3: {service:,.0f} steps/s by the service, {train:,.0f} without: {service / train:.3f}x"
    )
