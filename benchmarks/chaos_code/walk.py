"""`walk.py SEED STEPS DELAY [FOLDER]`: a random walk, which resumes if it is given a folder."""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

import critlab

seed, steps, delay, *folder = sys.argv[1:]
saved = Path(*folder, "walk.json")
step, position = json.loads(saved.read_text()) if saved.exists() else (0, 0.0)
subprocess.Popen(["sleep", "86400"], start_new_session=True)  # a stray, for critlab to clear away
while step < int(steps):
    time.sleep(100 * float(delay))
    step += 100
    position += random.Random(f"{seed} {step}").gauss()
    critlab.log({"eval/return": position}, step)
    if folder:
        saved.with_suffix(".new").write_text(json.dumps([step, position]))
        saved.with_suffix(".new").replace(saved)
