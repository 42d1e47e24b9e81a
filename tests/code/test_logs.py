"""The ways in which a script that knows nothing of critlab reports, and {seeds}."""

import json

import pytest

from critlab.spec_text import read_flag
from critlab.worker.runners.printed import PrintedLines
from tests.code.attempts import SCORE
from tests.code.helpers import submit, write

pytestmark = pytest.mark.slow

CURVE = {"eval/return": {0: 1.5, 50: 2.5}}
ARRAY = "import numpy; os.mkdir('results'); numpy.save('results/TD3_Ant_0', [1.5, 2.5])"
PRINTED = "for step, value in (0, 1.5), (50, 2.5): print(f'\\x1b[1mstep {step:>4}: reward {value}')"


@pytest.mark.parametrize(
    ("source", "logs"),
    [
        ("Path('eval.csv').write_text('step,return\\n0,1.5\\n50,2.5')", None),
        (
            "for s, r in (0, 1.5), (50, 2.5):\n"
            "    print(json.dumps({'step': s, 'eval_return': r}), file=open('metrics.jsonl', 'a'))",
            None,
        ),
        (ARRAY, {"file": "results/*.npy", "step_interval": 50}),
        (PRINTED, {"line": "step {step}: reward {eval/return}"}),
        (PRINTED, {"line": "reward {eval/return}", "step_interval": 50}),
        (
            "print('Evaluation: 1.5\\nT: 50\\n' + 'noise\\n' * 10**5 + 'Evaluation: 2.5', end='')",
            ["T: {step}", "Evaluation: {eval/return}"],
        ),
    ],
)
def test_a_script_reports_by_its_files_or_its_output(command, source, logs):
    run = command(source, logs=logs).run()
    assert (run.outcome, run.curves) == ("succeeded", CURVE)


@pytest.mark.parametrize(
    "source",
    [
        ARRAY,
        PRINTED,
        "for each in 1.5, 2.5: print(f'Evaluation over 10 episodes: {each}')",
        "Path('out.csv').write_text('step,a,gain\\n0,1.5,7\\n50,2.5,8\\n')",
    ],
)
def test_a_script_with_no_score_is_told_while_it_runs_what_would_read_it(
    command, monkeypatch, source
):
    monkeypatch.setattr("critlab.worker.runners.command.SCORE_SECONDS", 0)
    monkeypatch.setattr("critlab.worker.runners.command.ADVICE_SECONDS", 0)
    told = []
    run = command(f"{source}\ntime.sleep(600)")
    run.run(lambda run: told.extend(text for text in run.notices if "logs: [" in text) or told)
    advice = told[0][told[0].rindex("logs: [") :].replace(": N}", ": 50}")
    assert (
        command(source, **read_flag(advice, "advice")).run().curves["eval/return"]
        == CURVE["eval/return"]
    )


def test_the_warning_goes_when_the_score_comes(command, monkeypatch, tmp_path):
    monkeypatch.setattr("critlab.worker.runners.command.SCORE_SECONDS", 0)
    seen, counts = tmp_path / "seen", []
    source = f"while not Path(sys.argv[1]).exists(): time.sleep(0.01)\n{SCORE}time.sleep(600)"

    def has_gone(run):
        if run.notices:
            seen.touch()
        counts.append(len(run.notices))
        return run.curves and not run.notices

    command(source, str(seen)).run(has_gone)
    assert (max(counts), counts[-1]) == (1, 0)


def test_a_line_is_read_wherever_the_output_is_cut():
    printed = PrintedLines([{"line": "{step}: {r}"}], 0)
    for byte in b"10: 1.25\r\n20: 2e3\r1.5: 3\n":
        printed.feed(bytes([byte]))
    first, second, third = printed.take()
    assert (first["points"], second["points"]) == ([("r", 10, 1.25)], [("r", 20, 2000)])
    assert "not whole" in third["notice"]


def logged_as_by_wandb(*rows):
    lines = [json.dumps({"points": [row], "wandb": True}) for row in rows]
    return f"print(*{lines!r}, sep='\\n', file=open(os.environ['CRITLAB_POINTS_FILE'], 'a'))"


def test_another_trackers_name_is_the_return_only_if_no_other_could_be(command):
    first, second = ["eval/mean_reward", 0, 1], ["test_return", 5, 2]
    assert command(logged_as_by_wandb(first)).run().curves == {"eval/return": {0: 1}}
    run = command(logged_as_by_wandb(first, ["eval/return", 5, 2])).run()
    assert run.curves == {"eval/return": {5: 2}, "eval/mean_reward": {0: 1}}
    run = command(logged_as_by_wandb(first, second)).run()
    assert (run.outcome, "could each be eval/return" in run.notices[0]) == ("failed", True)
    run = command(logged_as_by_wandb(first, second), score="test_return").run()
    assert run.curves == {"eval/return": {5: 2}, "eval/mean_reward": {0: 1}}


EACH_SEED = "Path('shared').touch()\nfor seed in map(int, sys.argv[1:]):\n    "


@pytest.mark.parametrize(
    ("source", "logs"),
    [
        ("critlab.log({'eval/return': seed}, 5, seed=seed)", None),
        ("print(f'seed {seed} step 5: {seed}')", "seed {seed} step {step}: {eval/return}"),
        *(
            (
                f"os.makedirs(f := f'runs/{name}'); "
                "Path(f, 'eval.csv').write_text(f'step,return\\n5,{seed}\\n')",
                None,
            )
            for name in ("seed_{seed}", "{seed}")
        ),
    ],
)
def test_one_process_trains_several_seeds_and_each_is_a_run(command, source, logs):
    pack = command(EACH_SEED + source, "{seeds}", seeds=[3, 4, 11], logs=logs).run()
    for seed, run in zip([3, 4, 11], pack.runs, strict=True):
        assert (run.outcome, run.curves) == ("succeeded", {"eval/return": {5: seed}})
        assert [f"{seed}/eval.csv" in path for path in run.files.keys() - {"shared"}] in (
            [],
            [True],
        )
        assert "shared" in run.files


def test_no_seed_gets_a_return_that_is_not_its_own(command):
    source = (
        "critlab.log({'eval/return': 1, 'lr': 2}, 5); critlab.log({'eval/return': 3}, 9, seed=0)"
    )
    first, second = command(source, "{seeds}", seeds=[0, 1]).run().runs
    assert (first.outcome, first.curves) == ("succeeded", {"lr": {5: 2}, "eval/return": {9: 3}})
    assert (second.outcome, second.curves) == ("failed", {"lr": {5: 2}})
    alone = command("for seed in 0, 1: critlab.log({'eval/return': seed}, 5, seed=seed)").run()
    assert (alone.curves, "{seeds}" in alone.notices[0]) == ({"eval/return": {5: 0}}, True)


def test_seeds_resume_together_and_never_from_another_packs_checkpoint(command):
    source = """
        state = Path(sys.argv[1], "count")
        count = int(state.read_text()) + 1 if state.exists() else 1
        for seed in sys.argv[2:]:
            critlab.log({"eval/return": count}, count, seed=seed)
        state.write_text(str(count))
    """
    pack = command(source, "{checkpoint_dir} {seeds}", seeds=[0, 1, 2]).run().run()
    assert [run.curves["eval/return"] for run in pack.runs] == [{1: 1, 2: 2}] * 3
    del pack.runs[0]
    assert [run.curves["eval/return"] for run in pack.run().runs] == [{1: 1}] * 2


def test_a_worker_packs_the_seeds_and_one_can_be_cancelled_alone(lab, tmp_path):
    script = """
        import critlab, os, sys, time
        for seed in map(int, sys.argv[2:]):
            critlab.log({"eval/return": seed, "process": os.getpid()}, 1, seed=seed)
        while not os.path.exists(sys.argv[1]):
            time.sleep(0.05)
    """
    method = {"command": f"python t.py {tmp_path / 'go'} {{seeds}}"}
    runs = submit(lab, write(tmp_path / "mine", {"t.py": script}), methods=[method], seeds=3)
    lab.when(runs[1], lambda run: run["step"])
    assert lab.ended(lab.client.cancel(runs[1]))["status"] == "cancelled"
    (tmp_path / "go").touch()
    ended = [lab.ended(run) for run in runs]
    assert [run["status"] for run in ended] == ["succeeded", "cancelled", "succeeded"]
    assert [run["last_return"] for run in ended] == [0, 1, 2]
    assert len({lab.curves(run)["process"][1] for run in runs}) == 1
