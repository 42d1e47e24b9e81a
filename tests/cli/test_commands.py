import json

import numpy as np
import pytest

from critlab import InvalidInput, Unavailable, load_policy
from critlab.worker.recording import record
from tests.helpers import AWKWARD, QUICK, add_group, need_a_renderer, quick
from tests.servers import listening
from tests.videos import frames_of

FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]


@pytest.fixture(scope="module")
def trained(service):
    spec = quick(env="InvertedPendulum-v5", device="cpu")
    (service.folder / "run.json").write_text(json.dumps(spec))
    return json.loads(service.cli("submit", "run.json", "--wait", "--json"))


def test_train_in_the_foreground_equals_the_service(service, trained):
    flags = [
        "--algo",
        "TD3",
        "--variant",
        "mc",
        "--env",
        "invertedpendulum-v5",
        "--device",
        "cpu",
        *FLAGS,
    ]
    from_flags = json.loads(
        service.cli("train", *flags, "--total-steps", "4e2", "--json", "-o", "best.st")
    )
    assert from_flags["metrics"]["eval/return"] == service.client.metrics(trained)["eval/return"]
    assert load_policy(service.folder / "best.st").info == service.client.policy(trained).info
    assert "succeeded at step 100" in service.cli("train", "run.json", "--total-steps", 100)


def test_mistakes_get_a_message_and_no_traceback(service):
    assert "total_steps: " in service.cli(
        "train", "--algo=td3", "--env=Ant-v5", "--total-steps=1.5", status=1
    )
    assert "cannot be read" in service.cli("submit", "absent.yaml", status=1)
    assert "no run or study" in service.cli("watch", "nothing", status=1)
    assert listening(service.port)
    assert "--port" in service.cli("serve", "--port", service.port, status=1)
    assert "CRITLAB_LEASE_SECONDS" in service.cli("serve", status=1, CRITLAB_LEASE_SECONDS="soon")


def test_a_policy_is_downloaded_and_gives_its_logged_return(service, trained):
    service.cli("policy", trained["id"], "--which", "final", "-o", "final.safetensors")
    policy = load_policy(service.folder / "final.safetensors")
    assert policy(np.zeros(4)).shape == (1,)
    with pytest.raises(InvalidInput, match="4 numbers"):
        policy(np.zeros(5))
    returns = service.client.metrics(trained)["eval/return"]["values"]
    found = [
        json.loads(service.cli("evaluate", each, "--json"))["return"]
        for each in (trained["id"], "final.safetensors")
    ]
    assert found == [max(returns), returns[-1]]


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_video_shows_the_task(service, trained):
    need_a_renderer()
    service.cli("evaluate", trained["id"], "--video", "out.mp4")
    assert frames_of(service.folder / "out.mp4", 480)[0].std() > 10


def test_with_no_renderer_the_message_says_what_to_install(service, trained, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    with pytest.raises(Unavailable, match="libosmesa6"):
        record(service.client.policy(trained).to_bytes(), [])


def test_a_study_is_submitted_listed_cancelled_and_deleted(service):
    (service.folder / "study.toml").write_text(
        'name = "[bold]cli"\nmethods = ["SAC"]\nenvs = ["Ant-v5"]\nseeds = 2\nbase.device="cuda"'
    )
    preview = service.cli("submit", "study.toml", "--preview")
    assert preview.startswith("2 runs, 2,000,000 steps in all.\n2 new runs would be queued")
    assert "2 of them are new" in service.cli("submit", "study.toml")
    assert service.stderr.endswith(f"/#/studies/{service.client.study('[bold]cli')['id']}\n")
    assert service.cli("runs", "--study", "[bold]cli").count("[bold]cli") == 2
    assert "2 cancelled" in service.cli("cancel", "[bold]cli")
    assert "2 cancelled" in service.cli("watch", "[bold]cli", status=1)
    assert "cancelled" not in service.cli("retry", "[bold]cli", "--cancelled")
    service.cli("delete", "[bold]cli", "--yes")
    assert "[bold]cli" not in service.cli("studies")


def test_compare_export_and_import(service):
    for name in AWKWARD:
        add_group(service.http, "printed", name, [1, 3])
    printed = service.cli("compare", "printed", "--baseline", "$x$")
    assert all(name in printed for name in [*AWKWARD, "2.00 ± 1.00", "inconclusive"])
    service.cli("export", "printed", "-o", "table.tex")
    assert r"\toprule" in (service.folder / "table.tex").read_text()
    service.cli("export", "printed", "-o", "points.csv")
    assert "Imported 10 runs with 20 points" in service.cli(
        "import", "points.csv", "--study", "again"
    )
    assert "10 were already there" in service.cli("import", "points.csv", "--study", "again")


def test_the_version_is_the_one_that_the_service_reports(service):
    reported = service.http.get(service.http.base_url.join("/healthz")).json()["version"]
    assert service.cli("--version") == f"critlab {reported}\n"
