"""What release 0.3 added to a data folder opens whole, and goes on.

tests/frozen/format-3-scripts is such a folder, with what its API answered. Never change it.

- `scripts`: two scripts with files and a checkpoint folder, one with `requirements`. The objective
  is `auc`, one run is excluded and another is deleted. scripts.zip is its bundle;
- `task`: PPO with discrete actions, on a task with a wrapper of the user's;
- `outside`: a logged run with an image.
"""

import pytest
from starlette.testclient import TestClient

from critlab.api.app import create_app
from critlab.policy import Policy
from critlab.settings import Settings
from tests.helpers import get
from tests.releases import SCRIPTS, answers_of, contains, only, stored, upgrade
from tests.servers import Lab

ANSWERS = answers_of(SCRIPTS)
SCORES = ("env", "label", "n", "final_mean", "last_step")
VERDICT = ("verdict", "n", "n_baseline", "difference")


def test_every_run_file_policy_and_exclusion_is_kept(settings):
    upgrade(SCRIPTS, settings)
    assert sum(len(then["runs"]) for then in ANSWERS.values()) == 9
    with TestClient(create_app(settings), "http://localhost/api/v1") as api:
        for name, then in ANSWERS.items():
            assert contains(get(api, f"studies/{name}"), stored(then["study"])), name
            now, summary = get(api, f"studies/{name}/summary"), then["summary"]
            assert only(now["rows"], SCORES) == only(summary["rows"], SCORES)
            assert only(now["comparisons"], VERDICT) == only(summary["comparisons"], VERDICT)
            assert len(now["history"]) == len(summary["history"])
            for run, kept in then["runs"].items():
                assert contains(get(api, f"runs/{run}"), stored(kept["run"])), (name, run)
                assert get(api, f"runs/{run}/metrics") == kept["metrics"]
                for path, content in kept["files"].items():
                    assert api.get(f"runs/{run}/files/{path}").content.hex() == content
                if "action" in kept:
                    policy = Policy.from_bytes(api.get(f"runs/{run}/policy?which=final").content)
                    assert policy([1, 1, 1, 1]) == kept["action"]

        bundle = {"files": ("scripts.zip", (SCRIPTS / "scripts.zip").read_bytes())}
        assert api.post("imports", data={"study": "copy"}, files=bundle).is_success
        verdicts = get(api, "studies/copy/summary")["comparisons"]
        assert only(verdicts, VERDICT) == only(
            ANSWERS["scripts"]["summary"]["comparisons"], VERDICT
        )


@pytest.mark.slow
def test_a_script_and_a_users_task_go_on_from_their_checkpoints(tmp_path):
    upgrade(SCRIPTS, Settings(data_dir=tmp_path / "data"))
    kept = [each for name in ("scripts", "task") for each in ANSWERS[name]["runs"].values()]
    chosen = {each["run"]["method"]: each for each in kept if not each["run"]["excluded"]}
    with Lab(tmp_path, token="the admin", run_code="true") as lab:
        lab.serve("--workers", 1, command="up")
        for then in (chosen["Low"], chosen["PPO"]):
            run = lab.ended(lab.client.extend(then["run"]["id"], 300))
            assert (run["status"], run["attempt"]) == ("succeeded", 2)
            assert "Restarting" not in str(run["notices"])
            curve = lab.client.metrics(run)["eval/return"]
            assert curve["steps"] == [0, 100, 200, 300]
            assert curve["values"][:3] == then["metrics"]["eval/return"]["values"]
        assert "began at 300" in lab.http.get(f"runs/{chosen['Low']['run']['id']}/log").text
