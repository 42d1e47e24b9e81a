"""What earlier releases stored still opens. Each folder of tests/frozen is one format.

A folder is the data directory of a service that trained the study `frozen` (SAC-MC and PPO-LIRPG
on Pendulum-v1, to step 200), with what the API then answered beside it. Never change one.
"""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from critlab import load_policy
from tests.servers import ROOT


def contains(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(key in now and contains(now[key], value) for key, value in then.items())
    return now == then


@pytest.mark.parametrize("folder", sorted(ROOT.glob("tests/frozen/*")), ids=lambda path: path.name)
def test_a_frozen_database_checkpoint_policy_and_export_open(folder, lab):
    shutil.copytree(folder / "artifacts", lab.folder / "data" / "artifacts")
    with closing(sqlite3.connect(lab.folder / "data" / "critlab.db")) as database:
        database.executescript((folder / "database.sql").read_text())
    lab.serve("--workers", 2, command="up")
    answers = json.loads((folder / "answers.json").read_text())
    imported = lab.client.import_files(folder / "export.csv", study="imported")["run_ids"]
    for bundle in folder.glob("*.zip"):
        lab.client.import_files(bundle, study="bundled")
        assert lab.client.summary("bundled")["rows"] == lab.client.summary("frozen")["rows"]
    for then, copy in zip(answers, imported, strict=True):
        run = then["run"]["id"]
        assert contains(lab.client.run(run), then["run"])
        assert lab.client.metrics(run) == lab.client.metrics(copy) == then["metrics"]
        (file,) = folder.glob(f"artifacts/{run}/*-final.safetensors")
        assert load_policy(file)(np.ones(3)) == pytest.approx(then["action"], rel=1e-4)
        lab.client.extend(run, 300)
    for then in answers:
        run = lab.ended(then["run"])
        assert (run["status"], run["step"], run["attempt"]) == ("succeeded", 300, 2)
        assert "Restarting" not in str(run["notices"])
        kept = lab.client.metrics(run)["time/seconds"]["values"]  # a restart would change these
        assert kept[:3] == then["metrics"]["time/seconds"]["values"]
