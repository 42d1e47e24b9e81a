"""A command's {checkpoint_dir}, and the one curve that its attempts make."""

import io
import tarfile

import pytest

from critlab.records import paths_of
from tests.code.attempts import SCORE

pytestmark = pytest.mark.slow

# Each attempt goes ten steps further, and saves only when it is told to end.
COUNTER = """
    state = Path(sys.argv[1], "deep", "count")
    state.parent.mkdir(exist_ok=True)
    count = int(state.read_text()) + 10 if state.exists() else 10
    signal.signal(signal.SIGTERM, lambda *_: (state.write_text(str(count)), sys.exit()))
    critlab.log({"eval/return": count}, count)
    time.sleep(600)
"""


def until_step(step):
    return lambda run: run.curves.get("eval/return", {}).get(step)


def has_checkpoint(run):
    return run.checkpoints


def test_a_script_that_saves_and_never_loads_leaves_one_training(command):
    source = """
        first = not Path(sys.argv[1], "model").exists()
        for step in (10, 30, 50) if first else (8, 25, 60):
            critlab.log({"eval/return": 1 if first else 2}, step)
        Path(sys.argv[1], "model").write_text("1")
        time.sleep(600 * first)
    """
    run = command(source, "{checkpoint_dir}").run(has_checkpoint)
    assert run.checkpoints[-1].step == 50
    assert run.run().curves == {"eval/return": {8: 2, 25: 2, 60: 2}}


@pytest.mark.parametrize("name", ["metrics.jsonl", "history.dat"])
def test_a_log_that_never_rests_holds_up_no_checkpoint(command, name):
    source = f"""
        log = open(Path(sys.argv[1], "{name}"), "a", 1)
        Path(sys.argv[1], "model").write_bytes(bytes(10**7))
        while True:
            print("a line", file=log)
            time.sleep(0.0001)
    """
    taken = []
    command(source, "{checkpoint_dir}").run(lambda run: taken.extend(run.checkpoints) or taken)
    assert taken[0].step == 0


def test_a_file_that_is_always_being_rewritten_is_named(command, monkeypatch):
    monkeypatch.setattr("critlab.worker.runners.checkpoint_dir.SPOILT_COPIES", 1)
    source = """
        Path(sys.argv[1], "model").write_bytes(bytes(10**7))
        while True:
            Path(sys.argv[1], "busy.bin").write_bytes(os.urandom(10))
    """
    told = []
    run = command(source, "{checkpoint_dir}")
    run.run(lambda run: told.extend(run.notices) or told, checkpoint_seconds=0.1)
    assert "busy.bin never rests" in told[0]


def test_a_resume_gets_the_true_files_and_a_reader_no_secret(command, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", key := "the-key-of-the-worker")
    monkeypatch.setattr("critlab.worker.runners.checkpoint_dir.BLOCK_BYTES", 512)
    state = f"{'.' * 500}{key} the-key"  # across two blocks, and with what only begins like it
    source = f"""
        files = {{"state": {state!r}, ".netrc": "password"}}
        for name, text in (files | {{"model": "weights"}}).items():
            path = Path(sys.argv[1], name)
            assert path.read_text() == text if path.exists() else path.write_text(text)
        {SCORE}
    """
    run = command(source, "{checkpoint_dir}").run()
    checkpoint = run.checkpoints[-1]
    with tarfile.open(fileobj=io.BytesIO(run.artifacts.read("run", checkpoint.public))) as archive:
        shown = {each.name: archive.extractfile(each).read().decode() for each in archive}
    masked = state.replace(key, "*" * len(key))
    assert shown == {"state": masked, ".netrc": "********", "model": "weights"}
    assert any("* stands for secrets: .netrc, state." in text for text in run.notices)
    assert paths_of([checkpoint], {}) == {checkpoint.state["path"], checkpoint.public["path"]}
    assert (run.run().outcome, run.checkpoints[-1]) == ("succeeded", checkpoint)


def test_links_are_still_links_after_a_resume(command):
    source = f"""
        folder = Path(sys.argv[1])
        if not (folder / "latest").exists():
            (folder / "step-1").mkdir()
            (folder / "step-1" / "model").write_text("weights")
            Path("beside").write_text("of the run")
            (folder / "absolute").symlink_to(folder / "step-1")
            (folder / "beside").symlink_to("../beside")
            (folder / "latest").symlink_to("step-1")
            time.sleep(600)
        assert [os.readlink(folder / name) for name in ("latest", "absolute")] == ["step-1"] * 2
        assert (folder / "latest/model").read_text() == "weights"
        assert (folder / "beside").read_text() == "of the run"
        {SCORE}
    """
    run = command(source, "{checkpoint_dir}").run(has_checkpoint).run()
    assert (run.outcome, run.error) == ("succeeded", None)


def test_files_from_before_a_checkpoint_are_stored_before_it(command):
    source = "Path('early').write_text('1'); Path(sys.argv[1], 'state').touch(); time.sleep(600)"
    by_then = []
    run = command(source, "{checkpoint_dir}")
    run.run(lambda run: run.checkpoints and not by_then.append(set(run.stored)))
    assert by_then[0] == {"early"}


def test_checkpoint_dir_follows_the_run_and_damage_falls_back(command):
    run = command(COUNTER, "{checkpoint_dir}")
    for step in (10, 20, 30):
        assert (run.run(until_step(step)).outcome, run.notices) == ("stopped", [])
    assert [each.step for each in run.checkpoints] == [20, 30]
    (run.store / "run" / run.checkpoints[-1].state["path"]).write_text("damaged")
    del run.curves["eval/return"][30]
    run.run(until_step(30))
    assert "step 30 is lost" in run.notices[0]
    assert list(run.curves["eval/return"]) == [10, 20, 30]


def test_a_command_with_no_checkpoint_dir_starts_again_and_says_so(command):
    run = command("critlab.log({'eval/return': 1}, os.getpid())")
    assert run.run().notices == []
    assert "starts again from step 0" in run.run().notices[0]
    assert len(run.curves["eval/return"]) == 1


@pytest.mark.parametrize("away", ["run", "code", ""])
def test_a_run_waits_for_a_store_that_is_away_and_loses_nothing(command, tmp_path, away):
    run = command(COUNTER, "{checkpoint_dir}").run(until_step(10))
    (run.store / away).rename(tmp_path / "unmounted")
    assert (run.run().outcome, run.curves) == ("waiting", {"eval/return": {10: 10}})
    assert "Mount the share" in run.error
    (tmp_path / "unmounted").rename(run.store / away)
    assert list(run.run(until_step(20)).curves["eval/return"]) == [10, 20]
