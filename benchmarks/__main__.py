"""`python -m benchmarks [NAME...]`: the named benchmarks, or all."""

import importlib
import os
import sys

NAMES = (
    "training",
    "packs",
    "host",
    "saturation",
    "overhead",
    "files",
    "memory",
    "torcs",
    "gpu",
    "tracking",
    "log_calls",
    "scale",
    "imports",
    "verdicts",
    "settling",
    "queue",
    "workers",
    "dashboard",
    "workspace",
    "study",
    "load",
)

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)}. There are: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}", flush=True)
    importlib.import_module(f"benchmarks.{name}").main()
