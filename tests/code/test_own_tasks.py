"""A user's task through a real service, and on the command line."""

import json
import shutil

import pytest

from critlab.spec_text import read_mapping
from tests.servers import ROOT, until

EXAMPLE = ROOT / "examples" / "any-task"
BASE = {"total_steps": 40, "eval_every": 20, "eval_episodes": 1, "hidden": [8], "batch_size": 8}


def test_the_examples_train_and_a_policy_is_played_again_only_with_its_code(lab, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "mine")
    wrapper, pixels = (read_mapping(folder / f"{name}.yaml") for name in ("wrapper", "pixels"))
    shared = {"code": str(folder), "seeds": 1, "base": BASE | {"learning_starts": 30}}
    lab.client.submit(wrapper | shared | {"methods": ["TD3"], "envs": wrapper["envs"][1:]})
    (run,) = lab.client.runs(study=wrapper["name"])
    # The agent has been edited since, and its task stays as it was.
    (folder / "point.py").write_text("raise SystemExit('not this version')")
    pinned = pixels["envs"][0] | {"code": run["spec"]["task"]["code"]}
    lab.client.submit(pixels | shared | {"envs": [pinned]})
    for study in (wrapper, pixels):
        assert lab.ended(study["name"])["counts"] == {"succeeded": 1}
    curves = lab.curves(run["id"])
    assert list(curves["eval/success_rate"]) == list(curves["eval/cost"]) == [0, 20, 40]

    lab.http.post(f"runs/{run['id']}/video").raise_for_status()
    assert "runs code: point.py:Point" in lab.cli("evaluate", run["id"], status=1)
    played = json.loads(lab.cli("evaluate", run["id"], "--code", EXAMPLE, "--json"))
    assert played["return"] == pytest.approx(played["logged_return"])

    def video():
        found = lab.http.get(f"runs/{run['id']}/video").json()
        return found["status"] in ("ready", "failed") and found

    found = until(video)
    assert found["status"] == "ready", found["error"]


def test_a_task_of_a_study_is_trained_in_the_foreground_by_its_name(lab):
    flags = ["--method=TD3", "--env=point-noisy", "--total-steps=5", "--json"]
    run = json.loads(lab.cli("train", EXAMPLE / "wrapper.yaml", *flags))
    assert (run["status"], run["env"]) == ("succeeded", "Point-noisy")
    assert run["spec"]["task"]["wrappers"] == [{"point.py:Noisy": {"std": 0.3}}]
