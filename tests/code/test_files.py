"""A run's files, from a real worker to the API, the client, the command line and the page."""

import contextlib
import io
import signal

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from sqlalchemy import delete, select, update

from critlab import Conflict, NotFound, limits
from critlab.settings import Settings
from critlab.store.database import Database
from critlab.store.tables import run_files, runs
from tests.code.helpers import output, submit, write
from tests.helpers import QUICK, add_run, get, post
from tests.servers import CRITLAB, Lab, until
from tests.stores import Bucket, fill, on_a_small_disk, seen_by

ODD = "β <b>50%?#.html"
SAVING = f"""
    import critlab, numpy, os, sys
    from pathlib import Path
    Path("out").mkdir()
    Path("out", {ODD!r}).write_text("<script>alert(1)</script>")
    Path("out/notes.txt").write_text("<b>notes</b>")
    Path(sys.argv[1], "model.pt").write_text("weights")
    print("my key is", os.environ["WANDB_API_KEY"])
    for step in (10, 200):
        picture = critlab.Image(numpy.full((8, step, 3), 99, "uint8"))
        critlab.log({{"eval/return": step, "view": picture}}, step)
"""
SAVED = ["critlab-checkpoint/model.pt", "media/view/10.png", "media/view/200.png"]
SAVED += ["out/notes.txt", f"out/{ODD}"]


def paths(lab, run):
    return [each["path"] for each in lab.client.files(run)]


def saving_run(lab, tmp_path, **study):
    folder = write(tmp_path / "mine", {"save.py": SAVING})
    (run,) = submit(lab, folder, methods=[{"command": "python save.py {checkpoint_dir}"}], **study)
    return lab.ended(run)


def test_files_are_listed_downloaded_reused_and_outlive_the_checkpoints(lab, tmp_path):
    run = saving_run(lab, tmp_path)
    assert (run["status"], paths(lab, run)) == ("succeeded", SAVED)
    assert output(lab, run) == "my key is [secret]\n"
    copy = saving_run(lab, tmp_path, name="copy", reuse=True)
    assert (copy["reused_from"], paths(lab, copy)) == (run["id"], SAVED)

    assert lab.client.drop_checkpoints(run["study"])["runs"] == 1
    lab.cli("files", run["id"], "-o", tmp_path / "got")
    assert (tmp_path / "got" / SAVED[0]).read_text() == "weights"
    assert (tmp_path / "got" / "out" / ODD).read_text() == "<script>alert(1)</script>"
    lab.client.delete_file(run, SAVED[0])
    assert paths(lab, run) == SAVED[1:]
    assert len(list((lab.folder / "data" / "artifacts" / run["id"]).iterdir())) == 4
    lab.client.delete(run)
    assert lab.http.get(f"runs/{copy['id']}/files/{SAVED[0]}").text == "weights"


def test_a_checkpoint_that_is_the_only_copy_is_listed_and_dropped_only_by_name(lab, tmp_path):
    run = saving_run(lab, tmp_path)
    database = Database(Settings(data_dir=lab.folder / "data"))
    with database.write() as connection:  # as a release that kept no files left it
        connection.execute(delete(run_files).where(run_files.c.run_id == run["id"]))
    stored = select(runs.c.checkpoints).where(runs.c.id == run["id"])
    dropped = lab.client.drop_checkpoints(run["study"])
    assert (dropped["runs"], run["id"] in dropped["notice"]) == (0, True)
    assert paths(lab, run) == ["critlab-checkpoint.tar"]
    route = f"runs/{run['id']}/files/critlab-checkpoint.tar"
    token = lab.http.post("tokens", json={"name": "someone"}).json()["token"]
    other = {"Authorization": f"Bearer {token}"}
    assert b"weights" in lab.http.get(route, headers=other).content
    with database.write() as connection:  # and that looked for no secrets
        unchecked = [each | {"public": None} for each in connection.scalar(stored)]
        connection.execute(update(runs).where(runs.c.id == run["id"]).values(checkpoints=unchecked))
    database.engine.dispose()
    assert lab.http.get(route, headers=other).status_code == 403
    assert b"weights" in lab.http.get(route).content
    lab.client.delete_file(run, "critlab-checkpoint.tar")
    assert (paths(lab, run), lab.client.run(run)["checkpoint_step"]) == ([], None)


def test_the_archive_of_a_checkpoint_is_served_without_the_workers_secrets(lab, tmp_path):
    script = """
        import critlab, os, pathlib, sys
        pathlib.Path(sys.argv[1], "state").write_text("key=" + os.environ["WANDB_API_KEY"])
        critlab.log({"eval/return": 1}, 1)
    """
    methods = [{"command": "python t.py {checkpoint_dir}"}]
    (run,) = submit(lab, write(tmp_path / "mine", {"t.py": script}), methods=methods)
    lab.client.delete_file(lab.ended(run), "critlab-checkpoint/state")
    archive = lab.http.get(f"runs/{run['id']}/files/critlab-checkpoint.tar").content
    assert b"key=" + b"*" * len(lab.env["WANDB_API_KEY"]) in archive
    lab.client.delete_file(run, "critlab-checkpoint.tar")
    assert not list((lab.folder / "data" / "artifacts" / run["id"]).iterdir())


@pytest.mark.parametrize("resumes", [True, False])
def test_a_second_attempt_loses_no_file_and_mixes_no_trainings(lab, tmp_path, resumes):
    script = """
        import critlab, sys, time
        from pathlib import Path
        name = "second" if Path(sys.argv[1]).exists() else "first"
        Path(name).touch()
        Path("notes").write_text(name)
        for folder in sys.argv[2:]:
            Path(folder, "state").write_text(name)
        critlab.log({"eval/return": 1}, 1)
        time.sleep(600 * (name == "first"))
    """
    command = f"python t.py {tmp_path / 'retried'} {'{checkpoint_dir}' * resumes}"
    (run,) = submit(lab, write(tmp_path / "mine", {"t.py": script}), methods=[{"command": command}])
    lab.when(run, lambda now: now["step"])
    with pytest.raises((Conflict, NotFound)):
        lab.client.delete_file(run, "first")
    assert lab.ended(lab.client.cancel(run))["status"] == "cancelled"
    assert {"first", "notes"} <= set(paths(lab, run))
    (tmp_path / "retried").touch()
    run = lab.ended(lab.client.retry(run))
    kept = {path: lab.http.get(f"runs/{run['id']}/files/{path}").text for path in paths(lab, run)}
    earlier = {"first": "", "attempt-1/notes": "first", "critlab-checkpoint/state": "second"}
    assert kept == {"second": "", "notes": "second"} | (earlier if resumes else {})
    assert ("replaces its earlier files: first, notes." in str(run["notices"])) != resumes


def test_an_agent_keeps_its_files_and_logs_beside_the_trainer(lab, tmp_path):
    agent = """
        import critlab
        from pathlib import Path
        from critlab.reference import TD3
        class Mine(TD3):
            def make_actor(self, inputs, outputs):
                Path("notes").write_text("mine")
                critlab.log({"my": {"metric": 7}, "eval/return": 1e9}, 0)
                return super().make_actor(inputs, outputs)
    """
    folder = write(tmp_path / "mine", {"mine.py": agent})
    (run,) = submit(lab, folder, methods=[{"agent": "mine.py:Mine"}], base=QUICK)
    assert (lab.ended(run)["status"], paths(lab, run)) == ("succeeded", ["notes"])
    curves = lab.curves(run)
    assert (curves["my/metric"], curves["eval/return (as logged)"]) == ({0: 7}, {0: 1e9})
    assert max(curves["eval/return"].values()) < 0


def test_the_page_shows_media_and_downloads_files(lab, page, tmp_path):
    run = saving_run(lab, tmp_path)
    page.request.post(f"{lab.url}/api/v1/session", data={"token": lab.env["CRITLAB_TOKEN"]})
    page.goto(f"{lab.url}/#/runs/{run['id']}")
    expect(page.get_by_alt_text("view at step 200")).to_have_js_property("naturalWidth", 200)
    page.get_by_label("Step of view").press("ArrowLeft")
    expect(page.get_by_alt_text("view at step 10")).to_have_js_property("naturalWidth", 10)
    page.get_by_label("View out/notes.txt").click()
    expect(page.locator("#files pre")).to_have_text("<b>notes</b>")
    with page.expect_download() as download:
        page.get_by_role("link", name=ODD).click()
    assert download.value.path().read_text() == "<script>alert(1)</script>"


def test_an_outside_run_takes_uploads_which_never_run_as_pages(api_on_both, monkeypatch):
    api, picture = api_on_both, io.BytesIO()
    files = f"runs/{add_run(api, 's', 'm', [1])}/files"
    Image.new("L", (1, 1)).save(picture, "png")
    for path, content in [("a.svg", b"old"), ("a.svg", b"<svg/>"), ("b/c.png", picture.getvalue())]:
        assert api.put(f"{files}/{path}", content=iter([content])).json()["bytes"] == len(content)
    assert get(api, files)["items"][0] == {"path": "a.svg", "bytes": 6}
    assert api.get(f"{files}/b/c.png").headers["content-type"] == "image/png"
    svg = api.get(f"{files}/a.svg")
    assert (svg.text, svg.headers["content-type"]) == ("<svg/>", "application/octet-stream")
    assert svg.headers["content-disposition"].startswith("attachment")

    for path in ("%2e%2e/x", "a//b", "%2fetc", "a%5c..%5cb", "x" * 2000):
        assert api.put(f"{files}/{path}", content=b"").status_code == 422
        assert api.get(f"{files}/{path}").status_code == 404
    monkeypatch.setattr(limits, "KEPT_BYTES", 1000)
    assert api.put(f"{files}/large", content=iter([bytes(999)])).status_code == 413
    trained = post(api, "runs", {"algo": "td3", "env": "Pendulum-v1"})
    assert api.put(f"runs/{trained['id']}/files/a", content=b"").status_code == 409
    assert len(list(api.app.state.service.settings.data_dir.glob("artifacts/*/*"))) == 2


def test_the_api_writes_nothing_where_a_share_that_is_away_would_hide_it(api, tmp_path):
    files = f"runs/{add_run(api, 's', 'm', [1])}/files"
    api.put(f"{files}/first", content=b"1")
    (tmp_path / "artifacts").rename(tmp_path / "unmounted")
    assert api.put(f"{files}/second", content=b"2").status_code == 503
    assert not (tmp_path / "artifacts").exists()
    (tmp_path / "unmounted").rename(tmp_path / "artifacts")
    assert api.put(f"{files}/second", content=b"2").is_success


def test_a_damaged_file_is_never_served_as_whole(api, tmp_path):
    files = f"runs/{add_run(api, 's', 'm', [1])}/files"
    api.put(f"{files}/model", content=b"weights")
    (stored,) = tmp_path.glob("artifacts/*/*")
    stored.write_bytes(b"weighty")
    assert api.get(f"{files}/model").status_code == 503


@pytest.mark.slow
def test_runs_wait_while_s3_refuses_their_last_checkpoint(tmp_path):
    with contextlib.closing(Bucket()) as bucket, Lab(tmp_path, token="the-token") as lab:
        lab.env |= bucket.env | {"CRITLAB_RUN_CODE": "1", "WANDB_API_KEY": "the-key"}
        lab.serve()
        lab.worker(2)
        bucket.refuses = lambda request: (
            request["REQUEST_METHOD"] == "PUT"
            and any(part in request["PATH_INFO"] for part in ("-file-", "-400-"))
        )
        folder = write(tmp_path / "mine", {"save.py": SAVING})
        methods = ["TD3", {"command": "python save.py {checkpoint_dir}"}]
        built_in, script = submit(lab, folder, methods=methods, base=QUICK)
        lab.when(built_in, lambda run: "store failed" in (run["waiting"] or ""))
        lab.when(script, lambda run: "waits until its files" in str(run["notices"]))
        bucket.refuses = lambda request: False
        assert lab.ended(script["study"])["counts"] == {"succeeded": 2}
        assert (lab.client.run(script)["attempt"], paths(lab, script)) == (1, SAVED)
        assert lab.http.get(f"runs/{script['id']}/files/{SAVED[0]}").text == "weights"


@pytest.mark.slow
def test_a_full_disk_is_freed_by_deleting_a_file_or_a_study_larger_than_the_reserve(tmp_path):
    if not (mount := on_a_small_disk(tmp_path / "data", "24m")):
        pytest.skip("this user may not mount a file system")
    with Lab(tmp_path) as lab:
        server = lab.start([*mount, *CRITLAB, "serve", "--port", lab.port])
        lab.wait()
        data = seen_by(server.popen.pid, tmp_path / "data")
        run = add_run(lab.http, "small", "m", [1])
        lab.http.put(f"runs/{run}/files/model", content=bytes(2**21)).raise_for_status()
        for seed in range(20):
            add_run(lab.http, "large", "m", np.arange(25_000.0), seed)

        def is_full():
            fill(data / "filler")
            made = lab.http.post("runs/external", json={"study": "s", "method": "m", "env": "E"})
            return made.status_code == 503

        for path in (f"runs/{run}/files/model", "studies/large"):
            until(lambda: (data / "critlab.db-reserve").exists())
            until(is_full)
            assert lab.http.delete(path).status_code == 204
            add_run(lab.http, "after", "m", [1])
        assert "large" not in [each["name"] for each in get(lab.http, "studies")["items"]]
        server.stop(signal.SIGTERM)
