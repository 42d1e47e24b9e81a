import gzip

import numpy as np
import pytest

from critlab.importers.following import LogFollower
from critlab.spec.files import parse_spec
from tests.importers.helpers import (
    EVAL,
    EVENTS,
    LATER_EVENTS,
    TRAIN,
    events,
    json_lines,
    mlflow_run,
    monitor,
    pairs,
    saved,
    table,
)


def poll(follower):
    return pairs(follower.poll(final=True))


def test_only_whole_new_records_are_given(tmp_path):
    (tmp_path / LATER_EVENTS).write_bytes(events(("score", 1, -1)))
    follower = LogFollower(tmp_path, "score")
    data = events(("score", 1, 5), ("loss", 1, 7), ("score", 2, 6))
    (tmp_path / EVENTS).write_bytes(data[:-3])
    (tmp_path / "monitor.csv").write_text(monitor([(10, 1), (30, 25)])[:-8])
    assert poll(follower) == {EVAL: [(1, 5)], "loss": [(1, 7)], TRAIN: [(10, 1)]}
    assert poll(follower) == {}
    (tmp_path / EVENTS).write_bytes(data)
    (tmp_path / "monitor.csv").write_text(monitor([(10, 1), (30, 25)]))
    assert poll(follower) == {EVAL: [(2, 6)], TRAIN: [(30, 25)]}
    assert follower.notices == []


def test_a_better_source_replaces_what_was_given(tmp_path):
    follower = LogFollower(tmp_path, None, first_step=100)
    (tmp_path / EVENTS).write_bytes(events(("rollout/ep_rew_mean", 120, 5)))
    assert poll(follower) == {TRAIN: [(120, 5)]}
    (tmp_path / "monitor.csv").write_text(monitor([(10, 1)]))
    assert (poll(follower)[TRAIN], follower.replaced) == ([(110, 1)], {TRAIN})


def test_what_an_import_would_refuse_is_a_notice(tmp_path):
    follower = LogFollower(tmp_path, None)
    (tmp_path / EVENTS).write_bytes(events(("eval/reward", 1, 5), ("test/return", 1, 6)))
    assert poll(follower) == {"eval/reward": [(1, 5)], "test/return": [(1, 6)]}
    assert "Name one with `score`" in follower.notices[0]


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


CURVE = [(0, 1), (500, 2)]
CSV = table("step,eval_return", CURVE)


@pytest.mark.parametrize(
    "files",
    [
        {"out/eval.csv": table("frame,episode_reward", CURVE)},
        {"metrics.jsonl": json_lines({"step": s, "eval": {"return": v}} for s, v in CURVE)},
        {"scores.csv.gz": gzip.compress(CSV.encode())},
        mlflow_run(1, {EVAL: CURVE}, {"seed": 1}),
    ],
    ids=range(4),
)
def test_any_file_that_an_import_reads_is_followed_among_others(tmp_path, files):
    follower = LogFollower(tmp_path, None)
    write(tmp_path, files)
    write(tmp_path, {"replay.npy": saved(np.save, np.ones((9, 3))), "args.json": '{"lr": 1}'})
    write(tmp_path, {"log.txt": "Starting run 1\nstep 5 of 9: fine\n", "junk.csv": b"\xff\xfe"})
    assert (poll(follower), follower.notices) == ({EVAL: CURVE}, [])


def test_a_link_is_not_followed(tmp_path):
    write(tmp_path, {"outside/a.csv": CSV, "run/.keep": ""})
    follower = LogFollower(tmp_path / "run", None)
    (tmp_path / "run" / "a.csv").symlink_to(tmp_path / "outside" / "a.csv")
    (tmp_path / "run" / "more").symlink_to(tmp_path / "outside")
    assert poll(follower) == {}


def test_a_file_that_gives_no_score_says_which_rule_would_read_it(tmp_path):
    rules = [{"file": "results/*.npy", "step_interval": 500}, {"file": "never.csv"}]
    unruled, ruled = LogFollower(tmp_path, None), LogFollower(tmp_path, None, rules=rules)
    write(tmp_path, {"results/TD3_Ant_0.npy": saved(np.save, [1, 2])})
    assert poll(unruled) == {}
    assert [(u.file, *u.options) for u in unruled.unsettled] == [
        ("results/TD3_Ant_0.npy", "step_interval")
    ]
    assert (poll(ruled), ruled.unsettled) == ({EVAL: CURVE}, [])
    assert ruled.notices == ["The script wrote no file like never.csv."]


def test_a_question_about_the_steps_costs_no_points(tmp_path):
    rules = [{"file": "a.csv", "step_scale": 500}]
    unruled, ruled = LogFollower(tmp_path, None), LogFollower(tmp_path, None, rules=rules)
    write(tmp_path, {"a.csv": table("step,eval_return", enumerate([4, 5, 6]))})
    assert poll(unruled) == {EVAL: [(0, 4), (1, 5), (2, 6)]}
    assert "`step_scale`" in unruled.notices[0]
    assert (poll(ruled), ruled.notices) == ({EVAL: [(0, 4), (500, 5), (1000, 6)]}, [])


@pytest.mark.parametrize(
    ("text", "points"),
    [
        (
            table("episode,steps,reward", [(0, 9, 1), (1, 4, 2), (2, 7, 3)]),
            [(9, 1), (13, 2), (20, 3)],
        ),
        (
            table("step,try,eval_return", [(s, n, n) for s in (5, 9) for n in (1, 3)]),
            [(5, 2), (9, 2)],
        ),
    ],
    ids=["lengths", "episodes"],
)
def test_the_rule_that_a_question_proposes_is_valid_and_reads_the_file(tmp_path, text, points):
    unruled = LogFollower(tmp_path, None)
    write(tmp_path, {"a.csv": text})
    assert poll(unruled) == {}
    ((file, _, options),) = unruled.unsettled
    (tmp_path / file).unlink()
    logs = [{"file": file} | options]
    spec = parse_spec({"env": "Pendulum-v1", "command": "true", "logs": logs})
    ruled = LogFollower(tmp_path, None, rules=spec.model_dump()["logs"])
    write(tmp_path, {file: text})
    assert points in poll(ruled).values()


def test_a_log_that_becomes_a_question_as_it_grows_says_so(tmp_path):
    follower = LogFollower(tmp_path, None)
    for rows in (1, 3):
        write(tmp_path, {"a.csv": table("episode,steps,reward", [(n, 9, n) for n in range(rows)])})
        poll(follower)
    assert "`length_column`" in follower.notices[-1]


def test_a_last_line_with_no_end_counts_once_the_script_has_succeeded(tmp_path):
    follower = LogFollower(tmp_path, None)
    write(tmp_path, {"a.csv": CSV.rstrip()})
    assert poll(follower) == {EVAL: CURVE[:1]}
    assert pairs(follower.poll(final=True, succeeded=True)) == {EVAL: CURVE[1:]}


def test_a_log_that_a_resumed_script_appends_to_is_one_curve(tmp_path):
    write(tmp_path, {"a.csv": CSV + "1000,-1\n"})
    follower = LogFollower(tmp_path, None, first_step=500)
    write(tmp_path, {"a.csv": CSV + "1000,-1\n700,3\n1200,4\n"})
    assert poll(follower) == {EVAL: [*CURVE, (700, 3), (1200, 4)]}


@pytest.mark.parametrize(
    "files",
    [
        {f"runs/seed_{n}/a.csv": table("step,eval_return", [(0, n), (9, n)]) for n in (3, 4)},
        {"a.csv": table("seed,step,eval_return", [(n, s, n) for s in (0, 9) for n in (3, 4)])},
    ],
    ids=["folders", "rows"],
)
def test_several_seeds_are_followed_each_by_itself(tmp_path, files):
    followers = {seed: LogFollower(tmp_path, None, seed=seed) for seed in (3, 4, None)}
    write(tmp_path, files)
    assert [poll(followers[n]) for n in (3, 4)] == [{EVAL: [(0, n), (9, n)]} for n in (3, 4)]
    poll(followers[None])
    assert "`{seeds}`" in followers[None].notices[0]
