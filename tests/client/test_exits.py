"""What an exit hook is told of the script's end, held to the status that the process really has."""

import os
import subprocess
import sys

import pytest

from tests.helpers import need
from tests.servers import ROOT

pytestmark = pytest.mark.slow

START = """
import atexit, sys
from sys import exit as bound_before_the_import
import critlab

def start():
    from critlab.tracking.exits import Ending

    def tell(ending=Ending()):
        error = ending.error()
        is_well = error is None or (isinstance(error, SystemExit) and error.code in (None, 0))
        print("well" if is_well else "badly")

    atexit.register(tell)

def plain():
    start()

def either(status=0):
    start()
    if status:
        return 1
    return 0

def failing():
    start()
    return 1 if sys.argv else 0

def raising(status):
    start()
    raise SystemExit(status)

def swallowing():
    try:
        sys.exit(0)
    except SystemExit:
        pass
    raise SystemExit(1)
"""
SEEN = [
    "start(); raise SystemExit",
    "start(); raise SystemExit()",
    "start(); raise SystemExit(0)",
    "start(); raise SystemExit(3)",
    "start(); raise SystemExit('0')",
    "start(); raise SystemExit(1 if sys.argv else 0)",
    "start(); raise SystemExit(2) if sys.argv else SystemExit(0)",
    "raise SystemExit(plain())",
    "raise SystemExit(failing())",
    "raise SystemExit(either(1))",
    "sys.exit(either())",
    "sys.exit(either(1))",
    "raising(1)",
    "start(); swallowing()",
    "start(); bound_before_the_import(1)",
    "start()\ntry: sys.exit(0)\nfinally: raise SystemExit(1)",
    "start()\ntry: raise SystemExit(0)\nfinally: sys.exit(1)",
    "start()\ntry: sys.exit(0)\nexcept BaseException: raise",
    "start()\ntry: sys.exit(0)\nfinally: pass",
]
SEEN_FROM_3_12 = ["raising(0)", "raise SystemExit(either())", "start(); bound_before_the_import(0)"]


@pytest.mark.parametrize("python", [sys.executable, "python3.9", "python3.13"])
def test_a_hook_knows_whether_the_script_ends_well(tmp_path, python):
    need(not subprocess.run(["env", python, "-V"], capture_output=True).returncode, f"no {python}")

    def run(*words):
        paths = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(tmp_path)])}
        return subprocess.run([python, *words], env=os.environ | paths, capture_output=True)

    sees_all = run("-c", "import sys; sys.monitoring").returncode == 0
    for ending in SEEN + SEEN_FROM_3_12 * sees_all:
        done = run("-c", START + ending)
        assert done.stdout.split() == [b"badly" if done.returncode else b"well"], ending
        assert b"Traceback" not in done.stderr
    (tmp_path / "script.py").write_text(START + "raise SystemExit(plain())")
    assert run("-m", "script").stdout.split() == [b"well"]
