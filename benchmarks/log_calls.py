"""What critlab costs a script: its import, and a call of `log` beside W&B's own, offline."""

import functools
import subprocess
import sys

from benchmarks.tools import interleaved, laboratory

CALLS, ROUNDS = 5000, 5

IMPORT = "import time; began = time.perf_counter(); {}; print(time.perf_counter() - began)"
LOG = f"""
import time
{{}}
began, used = time.perf_counter(), time.process_time()
for step in range({CALLS}):
    log({{{{"loss": 1 / (step + 1), "train/return": step, "rate": 0.5}}}}, step=step)
print((time.{{}}) / {CALLS})
"""
CLOCKS = {"by the clock": "perf_counter() - began", "of CPU time": "process_time() - used"}
IMPORTS = {
    "import critlab": "import critlab",
    "with critlab.log": "import critlab; critlab.log",
    "import wandb": "import wandb",
}
LOGGERS = {
    "critlab.log": "from critlab import log",
    "critlab.wandb": "import critlab.wandb as wandb; log = wandb.init().log",
    "the client's logger": (
        "import critlab; log = critlab.Client().start_run(study='s', method='m', env='e').log"
    ),
    "wandb.log": "import wandb; log = wandb.init().log",
}


def main() -> None:
    with laboratory() as lab:
        lab.serve()
        env = lab.env | {"CRITLAB_POINTS_FILE": str(lab.folder / "points"), "HOME": str(lab.folder)}
        env |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}

        def seconds(script: str) -> float:
            command = [sys.executable, "-c", script]
            return float(subprocess.check_output(command, env=env, cwd=lab.folder))

        def measured(scripts: dict[str, str]) -> dict[str, float]:
            return interleaved(
                {k: functools.partial(seconds, v) for k, v in scripts.items()}, ROUNDS
            )

        for name, took in measured({k: IMPORT.format(v) for k, v in IMPORTS.items()}).items():
            print(f"{name}: {1e3 * took:.0f} ms")
        for label, clock in CLOCKS.items():
            calls = measured({name: LOG.format(start, clock) for name, start in LOGGERS.items()})
            for name, took in calls.items():
                share = took / calls["wandb.log"]
                print(f"{name}: {1e6 * took:.0f} µs a call {label}, {share:.2f} of wandb.log's")
