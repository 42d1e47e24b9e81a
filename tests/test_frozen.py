"""What earlier releases stored still opens. There is a folder in tests/frozen for each format.

It is the data directory of a service that trained the study `frozen` (SAC-MC and PPO-LIRPG
on Pendulum-v1, to step 200), with what the API then answered beside it. Never change one.
"""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from critlab import load_policy
from tests.releases import answers_of, contains
from tests.servers import ROOT


@pytest.mark.parametrize(
    "folder", sorted(ROOT.glob("tests/frozen/format-?")), ids=lambda path: path.name
)
def test_a_frozen_database_checkpoint_policy_and_export_open(folder, lab):
    shutil.copytree(folder / "artifacts", lab.folder / "data" / "artifacts")
    with closing(sqlite3.connect(lab.folder / "data" / "critlab.db")) as database:
        database.executescript((folder / "database.sql").read_text())
    lab.serve("--workers", 2, command="up")
    answers = answers_of(folder)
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
