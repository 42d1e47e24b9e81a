"""`walk.py SEED STEPS DELAY [FOLDER]`: a random walk, which resumes if it is given a folder.

It saves a model every 500 steps. Like most scripts, it does not write those again after a resume.
"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

import critlab


def replace(path: Path, content: bytes) -> None:
    path.with_suffix(".new").write_bytes(content)
    path.with_suffix(".new").replace(path)


seed, steps, delay, *folder = sys.argv[1:]
saved = Path(*folder, "walk.json")
step, position = json.loads(saved.read_text()) if saved.exists() else (0, 0.0)
subprocess.Popen(["sleep", "86400"], start_new_session=True)  # a stray, for critlab to clear away
while step < int(steps):
    time.sleep(100 * float(delay))
    step += 100
    chance = random.Random(f"{seed} {step}")
    position += chance.gauss()
    critlab.log({"eval/return": position}, step)
    if step % 500 == 0:
        replace(Path(f"model-{step}.bin"), chance.randbytes(100_000))
    if folder:
        replace(saved, json.dumps([step, position]).encode())
