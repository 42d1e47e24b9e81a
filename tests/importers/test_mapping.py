"""What the user says of the files, and what the importer says of every number in them."""

import json

import numpy as np
import pytest

from critlab import InvalidInput
from tests.helpers import real_logs
from tests.importers.helpers import (
    EVAL,
    EVENTS,
    LATER_EVENTS,
    TRAIN,
    evaluations,
    events,
    found_in,
    json_lines,
    mlflow_run,
    monitor,
    only,
    points,
    read,
    read_all,
    said,
    saved,
    table,
    tagged,
)

A, B = [(1000, 10), (2000, 30), (3000, 50)], [(1000, 14), (2000, 38), (3000, 62)]
CSV = table("step,eval_return", A)
UNLABELLED = {"method": None, "env": None}
TOLD_LABELS = UNLABELLED | {"seed_column": "rng", "method_column": "who", "env_column": "where"}


def curves(files, metric=EVAL, **options):
    return [points(run).get(metric) for run in read(files, **options)[0]]


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": table("step,eval_return,rng,who,where", [(*p, 7, "X", "Y") for p in A])},
        {
            "a.jsonl": json_lines(
                {"step": s, EVAL: v, "config": {"rng": 7, "who": "X", "where": "Y"}} for s, v in A
            )
        },
        mlflow_run(1, {EVAL: A}, {"seed": 1, "rng": 7, "algo": "Z", "who": "X", "where": "Y"}),
        {"r/tb/a.csv": CSV, "r/args.json": '{"rng": 7, "who": "X", "where": "Y"}'},
        {
            f"r/{EVENTS}": events(*tagged(EVAL, A), ("rng", 0, 7)),
            "r/args.json": '{"who": "X", "where": "Y"}',
        },
    ],
    ids=["columns", "config in each line", "parameters", "settings beside it", "a tag"],
)
def test_labels_are_taken_from_wherever_the_user_says(files):
    (run,), _ = read(files, **TOLD_LABELS)
    assert (run.run.seed, run.run.method, run.run.env, points(run)) == (7, "X", "Y", {EVAL: A})


def test_a_column_of_names_tells_seeds_apart():
    rows = [(*p, "tom") for p in A] + [(*p, "ann_s5") for p in B]
    files = {"a.csv": table("step,eval_return,who", rows)}
    assert "--seed-column" in said(files)
    runs, _ = read(files, seed_column="who")
    assert [(r.run.name, r.has_seed, points(r)[EVAL]) for r in runs] == [
        ("tom", False, A),
        ("ann_s5", True, B),
    ]


def test_a_named_column_is_taken_for_nothing_else():
    text = table("step,time,steps", [(s, v, 2 * v) for s, v in A])
    found = only(text, value_column="time", train_column="steps")
    assert found == {EVAL: A, TRAIN: [(s, 2 * v) for s, v in A]}


@pytest.mark.parametrize(
    ("files", "option", "value"),
    [
        *(({"a.csv": CSV}, f"{o}_column", "x") for o in ("step", "value", "train", "seed", "env")),
        *(({"a.csv": CSV}, option, "x") for option in ("length_column", "settings", "ignore")),
        ({EVENTS: events(*tagged(EVAL, A))}, "step_column", "x"),
        ({"monitor.csv": monitor(A)}, "step_column", "x"),
        ({"evaluations.npz": evaluations(A)}, "value_column", "x"),
        ({"a.csv": CSV}, "step_interval", 5),
        ({EVENTS: events(*tagged(EVAL, A))}, "step_interval", 5),
        ({"a.csv": CSV}, "resumed", True),
        ({"a.csv": CSV, "b.csv": table("step,eval_return", B)}, "resumed", True),
        ({"a.csv": CSV}, "split_seeds", True),
        ({"a.csv": CSV}, "same_tasks", True),
        ({"evaluations.npz": evaluations(A)}, "decimal_mark", ","),
    ],
)
def test_an_option_with_no_effect_is_refused(files, option, value):
    others = {"env": None} if option == "env_column" else {}
    with pytest.raises(InvalidInput, match=f"--{option.replace('_', '-')} (is 'x'|has no effect)"):
        read(files, **others, **{option: value})


def test_options_that_contradict_each_other_are_refused():
    with pytest.raises(ValueError, match="--method-column has no effect"):
        read({"a.csv": CSV}, method_column="who")
    with pytest.raises(ValueError, match="both say the step"):
        read({"a.csv": CSV}, step_column="step", length_column="step")
    with pytest.raises(InvalidInput, match="both name"):
        read({"a.csv": CSV}, value_column="eval_return", train_column="eval_return")


def test_a_download_of_tensorboard_answers_to_value():
    text = table("Wall time,Step,Value", [(1.7e9, *p) for p in A])
    assert only(text, "run-a-tag-my_gain.csv", value_column="Value") == {EVAL: A}
    assert only(text, "run-a-tag-rollout_ep_rew_mean.csv", value_column="Value") == {TRAIN: A}


EPISODES = [(400, 1), (900, 2), (1500, 3)]
LENGTHS = table("step,length,gain", [(400, 400, 1), (900, 500, 2), (1500, 600, 3)])


@pytest.mark.parametrize(
    ("name", "data", "column"),
    [
        ("monitor.csv", monitor(EPISODES), "r"),
        (EVENTS, events(*tagged("charts/episodic_return", EPISODES)), "charts/episodic_return"),
        (EVENTS, events(*tagged("Train/gain", EPISODES)), "train/gain"),
        ("a.csv", table("step,episode/score", EPISODES), "episode/score"),
        ("train.csv", table("step,gain", EPISODES), "gain"),
        ("a.csv", table("step,gain,phase", [(*p, "train") for p in EPISODES]), "gain"),
        ("a.csv", table("step,gain,is_eval", [(*p, False) for p in EPISODES]), "gain"),
        ("a.csv", LENGTHS, "gain"),
    ],
    ids=range(8),
)
def test_a_training_return_is_never_an_evaluation_whoever_names_it(name, data, column):
    (run,), notices = read({name: data}, value_column=column)
    assert (points(run)[TRAIN], EVAL in run.metrics) == (EPISODES, False)
    assert "comes from training" in notices[0]


def test_a_lone_return_is_the_evaluations_with_a_notice_unless_there_is_a_sign():
    files = {"a.csv": table("step,avg_return,loss", [(*p, 1) for p in A])}
    assert (curves(files), "--train-column" in said(files)) == ([A], True)
    assert (curves(files, train_column="avg_return"), curves(files, TRAIN)) == ([None], [None])
    assert only(LENGTHS.replace("gain", "reward"))[TRAIN] == EPISODES
    copied = {"x/monitor.csv": monitor(EPISODES), "x/rewards.csv": table("step,reward", EPISODES)}
    assert (curves(copied), curves(copied, TRAIN)) == ([None], [EPISODES])
    uneven = [(n * n * 10, n) for n in range(1, 12)]
    assert only(events(*tagged("episode_reward", uneven)), EVENTS) == {TRAIN: uneven}
    numbered = table("episode,total_steps,reward", [(n, s, v) for n, (s, v) in enumerate(uneven)])
    assert only(numbered)[TRAIN] == uneven
    grouped = {EVENTS: events(*tagged("stats/reward", A))}
    assert (curves(grouped), "--value-column or --train-column" in said(grouped)) == ([None], True)


COUNTED = {
    "events": lambda c: {EVENTS: events(*tagged(EVAL, c))},
    "a column": lambda c: {"a.csv": table("step,eval_return", c)},
    "MLflow": lambda c: mlflow_run(1, {EVAL: c}, {}),
    "W&B's history": lambda c: {"a.csv": table(f"_step,{EVAL}", c)},
    "W&B's chart": lambda c: {"a.csv": table(f"Step,r-1 - {EVAL}", c)},
}


@pytest.mark.parametrize("layout", COUNTED)
@pytest.mark.parametrize("steps", [(0, 1, 2), (7, 8, 10, 11), (9, 19, 29), (0, 2048, 4096)])
def test_steps_that_look_like_a_count_are_a_question_that_the_scale_answers(layout, steps):
    curve = [(step, 5 * step) for step in steps]
    files = COUNTED[layout](curve)
    if steps[1] - steps[0] == 1 or ("W&B" in layout and steps[0] == 9):
        with pytest.raises(InvalidInput, match=f"at steps {steps[0]}, {steps[1]}.*--step-scale"):
            read(files)
    else:
        assert read(files)[1] == []
    assert curves(files, step_scale=1) == [curve]
    assert curves(files, step_scale=500) == [[(500 * step, value) for step, value in curve]]


@pytest.mark.parametrize("lengths", [(12, 10, 18, 200), (500, 320, 410, 95), (200, 200, 200, 200)])
def test_steps_that_are_each_episodes_length_are_a_question(lengths):
    rows = [(seed, n, length, n + seed) for seed in (0, 1) for n, length in enumerate(lengths)]
    files = {"a.csv": table("seed,episode,steps,reward", rows)}
    with pytest.raises(InvalidInput, match="--length-column"):
        read(files)
    assert "Line 10 has no steps" in said(
        {"a.csv": files["a.csv"] + "1,9,,1\n"}, length_column="steps"
    )
    assert curves(files, TRAIN, length_column="steps") == [
        [(step, n + seed) for n, step in enumerate(np.cumsum(lengths))] for seed in (0, 1)
    ]


def test_rows_of_three_numbers_are_tensorboards_only_if_they_begin_with_a_clock():
    files = {"a.json": json.dumps([[*point, 0.5] for point in A])}
    assert "--step-column" in said(files)
    assert curves(files, step_column="column 1", value_column="column 2") == [A]


def test_a_long_table_may_name_its_metrics_under_any_heading():
    rows = [(step, name, value) for step, value in A for name in (EVAL, "loss")]
    assert only(table("step,name,value", rows)) == {EVAL: A, "loss": A}


def test_the_scale_is_for_fractions_too_but_never_for_some_files_only():
    mixed = {"s0.csv": CSV, "s1.csv": table("step,eval_return", enumerate([1, 2, 3]))}
    assert "import them separately" in said(mixed, step_scale=1000)
    millions = {"a.csv": table("step,eval_return", [(s / 1e6, v) for s, v in A])}
    assert ("--step-scale" in said(millions), curves(millions, step_scale="1e6")) == (True, [A])


def test_the_environments_step_is_found_among_the_metrics_or_asked_for():
    sparse = [row for n, (s, v) in enumerate(A) for row in [(2 * n, s, ""), (2 * n + 1, "", v)]]
    assert curves({"h.csv": table(f"_step,counters/total_frames,{EVAL}", sparse)}) == [A]
    grouped = f"_step;global_step;{EVAL}\n0;1.000;10\n5;2.000;30\n9;3.000;50\n"
    assert "--decimal-mark" in said({"h.csv": grouped})
    files = {"a.csv": table(f"step,time/env_steps,{EVAL}", [(n, *p) for n, p in enumerate(A)])}
    assert "--step-column" in said(files)
    assert curves(files, step_column="time/env_steps") == [A]
    odd = events(*tagged(EVAL, enumerate([10, 30, 50])), *tagged("n", enumerate([1e3, 2e3, 3e3])))
    assert curves({EVENTS: odd}, step_column="n") == [A]
    lacking = {f"s0/{EVENTS}": odd, f"s1/{EVENTS}": events(*tagged(EVAL, A))}
    assert said(lacking, step_column="n").startswith(f"s1/{EVENTS}: --step-column is 'n'")


FIRST, SECOND = [(s, 1) for s in (100, 200, 300, 400)], [(s, 2) for s in (300, 400, 500)]
ONE_AFTER_ANOTHER = {
    "two event files": {
        EVENTS: events(*tagged(EVAL, FIRST)),
        LATER_EVENTS: events(*tagged(EVAL, SECOND), began=2e9),
    },
    "one table": {"a.csv": table("step,eval_return", FIRST + SECOND)},
    "JSON": {"a.json": json.dumps([{"step": s, EVAL: v} for s, v in FIRST + SECOND])},
}


@pytest.mark.parametrize("name", ONE_AFTER_ANOTHER)
def test_steps_that_go_back_are_a_question_with_two_answers(name):
    files = ONE_AFTER_ANOTHER[name]
    with pytest.raises(InvalidInput, match=r"--resumed.*--split-seeds"):
        read(files)
    assert curves(files, resumed=True) == [FIRST[:2] + SECOND]
    assert "replaces 2 values" in said(files, resumed=True)
    assert curves(files, split_seeds=True) == [FIRST, SECOND]


def test_a_monitor_that_was_appended_to_goes_on_or_is_split():
    files = {"monitor.csv": monitor(A) + "8,100,1.25\n"}
    assert curves(files, TRAIN, resumed=True) == [[*A, (3100, 8)]]
    assert curves(files, TRAIN, split_seeds=True) == [A, [(100, 8)]]


def test_resumed_joins_jobs_in_different_folders_but_no_seeds():
    jobs = {"x/PPO_1": FIRST, "x/PPO_2": SECOND}
    files = {f"{folder}/{EVENTS}": events(*tagged(EVAL, c)) for folder, c in jobs.items()}
    assert curves(files, resumed=True) == [FIRST[:2] + SECOND]
    both = {f"{f}/{name}": data for f in "ab" for name, data in ONE_AFTER_ANOTHER["JSON"].items()}
    assert curves(both, resumed=True) == [FIRST[:2] + SECOND] * 2


@pytest.mark.parametrize("dumps", [[1024, 2048, 3072], [2048, 3072], [1500, 2000, 3500]])
def test_an_evaluation_that_is_written_again_at_the_next_dump_counts_once(dumps):
    late = [(step, dict(A)[step // 1000 * 1000]) for step in dumps]
    files = {"evaluations.npz": evaluations(A), EVENTS: events(*tagged("eval/mean_reward", late))}
    assert curves(files) == [A]
    files[EVENTS] = events(*tagged("eval/mean_reward", [(step, 7) for step in dumps]))
    assert "two trainings" in said(files)


def test_a_task_that_is_spelt_nearly_like_the_studys_is_a_question():
    def task(**options):
        return read({"a.csv": CSV}, env="pendulum-v1", **options)[0][0].run.env

    with pytest.raises(InvalidInput, match="Is pendulum-v1 the study's task Pendulum-v1"):
        task(tasks=["Pendulum-v1"])
    assert task(tasks=["Pendulum-v1"], same_tasks=True) == "Pendulum-v1"
    assert task(tasks=["Pendulum-v1"], same_tasks=False) == "pendulum-v1"
    assert task(tasks=["Pendulum-v1", "pendulum-v1"]) == task(tasks=["Pendulum-v0"])


def test_the_account_has_every_column_and_file():
    rows = [(n, s, 1.7e9, v, 0.5, "ok", 3) for n, (s, v) in enumerate(A)]
    rows += [(3, 1000, 1.7e9, 0, "", "ok", "mean")]
    files = {
        "x/a.csv": table(",step,time,eval_return,loss,note,seed", rows),
        "x/a_loss.npy": saved(np.save, np.ones((2, 3))),
    }
    account = read_all(files).account
    assert {(u.column or u.file, u.read_as, u.values) for u in account} == {
        ("step", "step", 4),
        ("seed", "seed", 4),
        ("eval_return", EVAL, 3),
        ("eval_return", None, 1),
        ("loss", "loss", 3),
        ("column 1", None, 4),
        ("time", None, 4),
        ("note", None, 4),
        ("x/a_loss.npy", None, None),
    }
    assert all(bool(use.why) != bool(use.read_as) for use in account)


def test_true_and_false_are_one_and_zero():
    text = "r,l,t,is_success\n1,10,1,True\n2,10,2,False\n"
    assert only(text)["is_success"] == [(10, 1), (20, 0)]


def test_tabs_that_only_align_are_no_empty_cells():
    text = "Timestep\tSeed 0\t\tSeed 1\t\tSeed 2\n0\t\t1\t2\t3\n5\t\t4\t5\t6\n"
    assert curves({"a.txt": text}) == [[(0, n), (5, n + 3)] for n in (1, 2, 3)]
    assert "Line 4 has 3 cells" in said({"a.txt": text + "9\t\t\t8\t9\n"})
    gaps = "step\tSeed 0\tSeed 1\n0\t\t2\n5\t4\t5\n"
    assert curves({"a.txt": gaps}) == [[(5, 4)], [(0, 2), (5, 5)]]


@pytest.mark.parametrize("rows", [2, 3000])
def test_the_heading_of_each_block_is_a_column(rows):
    def block(heading, value):
        return f"---\n{heading}\n" + table(
            "step,seed 0,seed 1", [(9 * n, value, 0) for n in range(rows)]
        )

    for text, options in {
        block("Env: Ant", 1) + block("Env: Cat", 2): {},
        block("Ant", 1) + block("Cat", 2): {"env_column": "heading"},
    }.items():
        runs, _ = read({"a.txt": text}, env=None, **options)
        found = {(r.run.env, r.run.seed, r.metrics[EVAL].values.sum() / rows) for r in runs}
        assert found == {("Ant", 0, 1), ("Ant", 1, 0), ("Cat", 0, 2), ("Cat", 1, 0)}


@pytest.mark.parametrize(
    ("path", "options", "metric", "ends"),
    [
        ("containers/logs.zip", {}, EVAL, [(2, 10, 2), (2, 10, 3)]),
        ("containers/scores.csv.gz", {}, EVAL, [(2, 10, 2)]),
        ("dreamer-run/run-s0", {"value_column": "episode/score"}, TRAIN, [(3, 1400, 3)]),
        ("empty-list-json/run", {}, EVAL, [(2, 10, 2)]),
        ("evaluations-twice/logs", {}, EVAL, [(3, 3000, 30)]),
        ("iterations-as-steps/logs", {"step_scale": 98304}, TRAIN, [(3, 196608, 3)]),
        ("killed-writer/trial", {}, TRAIN, [(3, 3000, 30)]),
        ("long-table-avg-return/results.csv", UNLABELLED, EVAL, [(2, 1000, 100), (2, 1000, 101)]),
        ("resumed-event-files/run", {"resumed": True}, EVAL, [(6, 600, 2)]),
        ("sacred-info/1", {}, EVAL, [(3, 20050, 3.5)]),
        (
            "seeds-one-after-another/hopper.json",
            {"step_column": "Iteration", "split_seeds": True},
            EVAL,
            [(3, 20, 20.5), (3, 20, 21.5)],
        ),
        ("tables-in-blocks/results.txt", {"env": None}, EVAL, [(2, 10, v) for v in (3, 3, 4, 4)]),
        ("tabs-for-alignment/scores.txt", {}, EVAL, [(3, 10000, v) for v in (110, 210, 310, 410)]),
        ("wandb-history-frames/history.csv", {}, EVAL, [(3, 3000, 3)]),
        ("xs-ys-json/scores.json.gz", UNLABELLED, EVAL, [(2, 2000, 5), (2, 2000, 6)] * 2),
    ],
)
def test_the_collected_awkward_cases(path, options, metric, ends):
    found = curves(found_in(real_logs(f"awkward/{path}")), metric, **options)
    assert [(len(curve), *curve[-1]) for curve in found] == ends
