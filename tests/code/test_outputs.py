"""What a command writes is kept, and what it should not let out stays in."""

import errno
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from critlab import limits
from critlab.worker.masking import Mask, secret_values
from tests.code.attempts import SCORE
from tests.code.helpers import write
from tests.stores import on_a_small_disk

slow = pytest.mark.slow
SAVE = "Path('out').mkdir(); Path('out/model.pt').write_text('weights')\n"


@slow
@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        (SCORE, "succeeded"),
        ("", "failed"),
        ("os.kill(os.getpid(), 9)", "crashed"),
        (f"{SCORE}time.sleep(600)", "stopped"),
    ],
)
def test_what_a_command_writes_is_kept_however_it_ends(command, ending, outcome):
    source = f"import beside\n{SAVE}Path('changed.txt').write_text('new')\n{ending}"
    given = {"beside.py": "", "changed.txt": "old"}
    run = command(source, files=given).run(lambda run: outcome == "stopped" and run.curves)
    assert run.outcome == outcome
    assert run.files == {"out/model.pt": b"weights", "changed.txt": b"new"}


@slow
def test_no_link_or_credential_takes_anything_out_of_the_worker(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", key := "a-value-of-the-worker")
    write(tmp_path, {"private/notes": "private"})
    source = f"""
        Path("model.pt").write_text("weights")
        os.symlink("model.pt", "latest.pt")
        os.symlink(sys.argv[1], "folder")
        os.symlink(sys.argv[1] + "/notes", "notes")
        os.symlink(sys.argv[1] + "/notes", sys.argv[2] + "/notes")
        os.symlink("loop", "loop")
        os.mkfifo("pipe")
        Path(".netrc").write_text("password")
        open(b"\\xff.txt", "w").close()
        Path("settings.txt").write_text("key: " + os.environ["HF_TOKEN"])
        {SCORE}
    """
    run = command(source, f"{tmp_path / 'private'} {{checkpoint_dir}}").run()
    masked = b"key: " + b"*" * len(key)
    assert run.files == {"model.pt": b"weights", "latest.pt": b"weights", "settings.txt": masked}
    assert b"private\0" not in run.artifacts.read("run", run.checkpoints[-1].state)[512:]
    named = sorted(text.rpartition(": ")[2] for text in run.notices)
    assert named == [".netrc.", "\\udcff.txt.", "critlab-checkpoint/notes, notes.", "settings.txt."]


@slow
def test_keep_narrows_and_what_is_not_kept_unasked_is_named(command, monkeypatch):
    source = f"""
        Path("deep").mkdir()
        Path("deep/model.pt").write_text("weights")
        Path("replay.pt").write_bytes(bytes(2000))
        Path("notes.txt").write_text("notes")
        Path(sys.argv[1], "state").write_text("1")
        {SCORE}
    """
    monkeypatch.setattr(limits, "KEPT_BYTES", 1000)
    run = command(source, "{checkpoint_dir}", keep="*.pt").run()
    assert set(run.files) == {"deep/model.pt", "critlab-checkpoint/state"}
    assert [text.endswith("files: replay.pt.") for text in run.notices] == [True]
    (notice,) = command(source, "{checkpoint_dir}", keep="*.pth").run().notices
    assert "`keep` matches no file at all: deep/model.pt, notes.txt, replay.pt." in notice


@slow
def test_files_come_while_it_runs_and_go_when_it_removes_them(command, tmp_path, monkeypatch):
    monkeypatch.setattr("critlab.worker.runners.outputs.LIVE_SECONDS", 0)
    source = f"""
        Path("first").write_text("1")
        while not Path(sys.argv[1]).exists():
            time.sleep(0.01)
        Path("first").rename("second")
        {SCORE}
    """
    seen = tmp_path / "seen"
    run = command(source, str(seen)).run(lambda run: run.stored and seen.touch())
    assert run.files == {"second": b"1"}


@slow
@pytest.mark.parametrize("code", [errno.ESTALE, errno.ENOSPC])
def test_a_command_that_has_ended_waits_until_its_files_can_be_stored(command, monkeypatch, code):
    def fail(_):
        if not waited:
            raise OSError(code, os.strerror(code))

    run, waited = command(SAVE + SCORE), []
    monkeypatch.setattr("critlab.artifacts.os.fsync", fail)
    monkeypatch.setattr("critlab.worker.runners.outputs.RETRY_SECONDS", 0)
    run.run(lambda run: waited.extend(run.notices))
    assert "waits until its files can be stored" in waited[0]
    assert (run.outcome, run.notices, run.files) == ("succeeded", [], {"out/model.pt": b"weights"})
    assert len(list((run.store / "run").iterdir())) == 1


@slow
def test_a_store_that_stays_full_loses_the_run_and_its_files_are_named(command, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    failing, succeeding = command(SAVE + "1 / 0"), command(SAVE + SCORE)
    monkeypatch.setattr("critlab.artifacts.os.fsync", fail)
    monkeypatch.setattr("critlab.worker.runners.script.Script.has_computed", lambda _: True)
    assert (failing.run().outcome, succeeding.run(stall_seconds=0.1).outcome) == ("failed", "lost")
    expected = ["Not kept, since the artifact store did not take them: out/model.pt."]
    assert failing.notices == succeeding.notices == expected


@slow
def test_a_script_s_own_folder_comes_first_and_a_folder_of_logs_is_no_package(
    command, monkeypatch, tmp_path
):
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path / "libs", {"tool.py": "A = 10"})))
    script = "import critlab, tool, utils\ncritlab.log({'eval/return': tool.A + utils.A}, 1)"
    files = {"utils.py": "A = 1", "src/utils.py": "A = 2", "src/t.py": script, "tool/old.log": ""}
    run = command("", files=files, command="python src/t.py").run()
    assert run.curves == {"eval/return": {1: 12}}


@slow
def test_a_secret_of_the_worker_is_masked_in_the_output_and_the_error(command, monkeypatch, capfd):
    monkeypatch.setenv("WANDB_API_KEY", "a-value-of-the-worker")
    monkeypatch.setenv("UV_INDEX", "https://me:pass%40word@mirror.example.org/simple")
    source = "print(os.environ['UV_INDEX'])\nsys.exit('key ' + os.environ['WANDB_API_KEY'])"
    run = command(source).run()
    expected = "https://me:[secret]@mirror.example.org/simple\nkey [secret]"
    assert capfd.readouterr().out == f"{expected}\n"
    assert run.error == f"The command exited with status 1. Its last output:\n{expected}"


def test_only_what_is_a_secret_is_taken_for_one():
    variables = {"TOKENIZERS_PARALLELISM": "false", "KEY_FILE": sys.executable, "HOME": "/home/me"}
    assert secret_values(variables | {"DB_PASSWORD": "hunter22"}) == {"hunter22"}


@given(st.lists(st.sampled_from([b"se", b"cret", b"s", b"secret", b" ", b"t", b"ecre"])))
def test_a_secret_is_masked_wherever_the_stream_is_cut(blocks):
    mask = Mask(["secret"], keep_length=True)
    passed = b"".join(map(mask.feed, [*blocks, b""]))
    assert passed == b"".join(blocks).replace(b"secret", b"******")


@slow
@pytest.mark.parametrize("place", ["mypkg", "src/mypkg", "python/mypkg"])
@pytest.mark.parametrize("install", ["path", "finder", "variable"])
def test_the_snapshot_runs_whatever_is_installed(command, tmp_path, monkeypatch, place, install):
    live = write(tmp_path / "live", {"mypkg/__init__.py": "SCORE = 999"})
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    finder = f"""
        import sys
        from importlib.machinery import PathFinder
        class Finder:
            def find_spec(name, path=None, target=None):
                return PathFinder.find_spec(name, [{str(live)!r}]) if name == "mypkg" else None
        sys.meta_path.append(Finder)
    """
    if install == "variable":
        monkeypatch.setenv("PYTHONPATH", str(live))
    else:
        line = str(live) if install == "path" else "import finder"
        write(packages, {"mypkg.pth": line, "finder.py": finder})
    script = "import critlab, mypkg, random\ncritlab.log({'eval/return': mypkg.SCORE}, 1)"
    files = {f"{place}/__init__.py": "SCORE = 1", "scripts/train.py": script, "random.py": "1 / 0"}
    run = command("", files=files, command="python scripts/train.py")
    assert run.run(python=str(tmp_path / "venv/bin/python")).curves == {"eval/return": {1: 1}}


@slow
def test_a_run_records_the_versions_of_the_python_that_it_used_and_no_path(command, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    write(packages, {"torch-1.2.dist-info/METADATA": "Name: torch\nVersion: 1.2"})
    files = {"run.sh": f"python -c pass; . {tmp_path}/venv/bin/activate; python main.py"}
    run = command(SCORE, files=files, command="sh run.sh {checkpoint_dir}").run()
    versions = run.provenance["versions"]
    assert (versions["torch"], "numpy" in versions) == ("1.2", False)
    assert run.resolved == {"command": "sh run.sh critlab-checkpoint"}
    assert "/" not in str(run.provenance)
    assert command(SCORE).run().resolved == {"command": "python main.py"}


@slow
def test_a_python_keeps_its_own_sitecustomize(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path, {"sitecustomize.py": "print('mine')"})))
    assert command("sys.exit(1)").run().error.endswith("output:\nmine")


@slow
def test_a_script_that_meets_a_full_disk_is_lost_in_whatever_words_it_fails(tmp_path):
    if not (mount := on_a_small_disk(tmp_path, "1m")):
        pytest.skip("this user may not mount a file system")
    script = "try: Path('big').write_bytes(bytes(2**21))\nexcept OSError: sys.exit('cannot save')"
    source = (
        "import sys, pathlib; from tests.code.attempts import Attempts\n"
        "run = Attempts(pathlib.Path(sys.argv[1]), sys.argv[2], keep=[]).run()\n"
        "print(run.outcome, run.error)"
    )
    command = [*mount, sys.executable, "-c", source, tmp_path, script]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert "lost The command exited with status 1. A disk is full" in done.stdout, done.stderr
