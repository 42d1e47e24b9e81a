import json

import pytest

from tests.servers import Lab
from tests.studies.helpers import STUDY


@pytest.mark.slow
def test_a_lab_is_run_from_the_command_line(tmp_path):
    with Lab(tmp_path, token="full") as lab:
        lab.serve()
        ada = {"CRITLAB_TOKEN": lab.cli("token", "add", "ada", "--run-code").strip()}
        assert "write, run code" in lab.cli("token", "list")
        lab.client.submit(STUDY | {"name": "theirs"})
        (tmp_path / "s.json").write_text(json.dumps(STUDY))
        lab.cli("submit", "s.json", **ada)
        assert "belongs to admin" in lab.cli("edit", "theirs", "--priority", 1, status=1, **ada)
        changes = ["--name", "new", "--tags", "a, b", "--tag", "c", "--priority", "-3", "--json"]
        edited = json.loads(lab.cli("edit", "s", *changes, **ada))
        assert (edited["name"], edited["tags"], edited["priority"]) == ("new", list("abc"), -3)
        assert lab.cli("runs", "--mine", **ada).count(" ada") == 4

        assert "2 new runs would be queued" in lab.cli(
            "add", "new", "--seeds", 3, "--preview", **ada
        )
        assert "2 of them are new" in lab.cli("add", "new", "--method", "sac", **ada)
        assert "6 train on" in lab.cli("extend", "new", "--total-steps", "2e6", **ada)
        lab.cli("remove-arm", "new", "sac", "--yes", **ada)
        assert [arm["total_steps"] for arm in lab.client.study("s")["arms"]] == [2_000_000] * 2

        lab.client.edit("new", archived=True)
        assert [study["name"] for study in lab.client.studies()] == ["theirs"]
        lab.cli("token", "revoke", "ada")
        assert "revoked" in lab.cli("studies", status=1, **ada)
