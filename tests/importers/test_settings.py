"""Runs that differ in more than their seeds are never pooled unasked."""

import json
import re

import numpy as np
import pytest

from critlab import InvalidInput
from tests.importers.helpers import (
    EVAL,
    EVENTS,
    events,
    found_in,
    json_lines,
    mlflow_run,
    points,
    read,
    read_all,
    said,
    saved,
    table,
    tagged,
)

RATES = {0: 0.1, 1: 0.1, 2: 0.3}
STEPS = [1000, 2000, 3000]
HYDRA = """
seed: {}
lr: {}
agent:
  _target_: agents.Sac
  lr: ${{lr}}
  actor: &sizes [256, 256]
  critic: *sizes
"""


def curve(seed):
    return [(step, step / 100 + seed) for step in STEPS]


def scores(seed):
    return table("step,eval_return", curve(seed))


def each_seed(write):
    return {name: data for seed, lr in RATES.items() for name, data in write(seed, lr).items()}


LONG = [(seed, lr, *point) for seed, lr in RATES.items() for point in curve(seed)]
LAYOUTS = {
    "a column": {"a.csv": table("seed,lr,step,eval_return", LONG)},
    "decimal commas": {
        "a.csv": table("seed,lr,step,eval_return", LONG).replace(",", ";").replace(".", ",")
    },
    "a tidy table": {"a.csv": table("seed,lr,step,value,metric", [(*row, EVAL) for row in LONG])},
    "a column in each file": each_seed(
        lambda n, lr: {f"s{n}.csv": table("step,eval_return,lr", [(*p, lr) for p in curve(n)])}
    ),
    "a field of each curve": {
        "a.json": json.dumps(
            [
                {"seed": n, "lr": lr, "xs": STEPS, "ys": [value for _, value in curve(n)]}
                for n, lr in RATES.items()
            ]
        )
    },
    "settings in each line": each_seed(
        lambda n, lr: {
            f"s{n}.jsonl": json_lines(
                {"step": s, EVAL: v, "config": {"lr": lr}} for s, v in curve(n)
            )
        }
    ),
    "an array": each_seed(
        lambda n, lr: {
            f"s{n}.npz": saved(np.savez, steps=STEPS, returns=[v for _, v in curve(n)], lr=lr)
        }
    ),
    "a tag": each_seed(
        lambda n, lr: {
            f"s{n}/{EVENTS}": events(*tagged(EVAL, curve(n)), ("lr", 0, lr), ("lr", 9, lr))
        }
    ),
    "a file in the run's folder": each_seed(
        lambda n, lr: {f"s{n}/logs/a.csv": scores(n), f"s{n}/config.json": json.dumps({"lr": lr})}
    ),
    "a file of the log's name": each_seed(
        lambda n, lr: {f"s{n}.csv": scores(n), f"s{n}_args.json": json.dumps({"lr": lr})}
    ),
    "Hydra's folder": each_seed(
        lambda n, lr: {f"s{n}/eval.csv": scores(n), f"s{n}/.hydra/config.yaml": HYDRA.format(n, lr)}
    ),
    "YAML with Python's tags, saved on Windows": each_seed(
        lambda n, lr: {
            f"s{n}.csv": scores(n),
            f"s{n}_hparams.YML": f"\ufefflr: {lr} # rate\r\nnet: !!python/tuple [64, 64]\r\n",
        }
    ),
    "name=value": each_seed(lambda n, lr: {f"x/lr={lr},seed={n}/a.csv": scores(n)}),
    "a fraction in the path": each_seed(lambda n, lr: {f"x/lr{lr}/seed_{n}.csv": scores(n)}),
}


def arms(files, **options):
    return {r.run.seed: (r.run.config, points(r)[EVAL]) for r in read(files, **options)[0]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_seeds_that_differ_in_a_setting_are_a_question_with_two_answers(layout):
    files = LAYOUTS[layout]
    with pytest.raises(InvalidInput, match=r"lr \(0.1, 0.3\).*--settings (config/)?lr.*--ignore"):
        read(files)
    assert arms(files, settings="lr") == {n: ({"lr": str(lr)}, curve(n)) for n, lr in RATES.items()}
    assert arms(files, ignore="lr") == {seed: ({}, curve(seed)) for seed in RATES}


@pytest.mark.parametrize("head", ["step,lr,tau,seed 0,seed 1", "step,lr,tau,eval_return,loss"])
def test_a_grid_whose_rows_are_in_order_of_step_is_never_averaged(head):
    grid = [(lr, tau) for lr in (1, 3) for tau in (5, 7)]
    files = {"a.csv": table(head, [(s, *each, s * each[0], s) for s in STEPS for each in grid])}
    assert "for each lr (1, 3) and tau (5, 7)" in said(files)
    assert "for each tau" in said(files, settings="lr")
    found = {tuple(run.run.config.values()) for run in read(files, settings="lr, tau")[0]}
    assert found == {(str(lr), str(tau)) for lr, tau in grid}


def test_an_ignored_column_tells_nothing_apart_and_is_accounted_for():
    rows = [(step, value + n, n + 1) for step, value in curve(0) for n in (-1, 1)]
    found = read_all({"a.csv": table("step,eval_return,try", rows)}, ignore="try")
    assert [points(run) for run in found.runs] == [{EVAL: curve(0)}]
    assert [(use.column, use.values) for use in found.account if use.why] == [("try", 6)]


def test_what_changes_in_a_training_is_no_setting():
    rows = [
        (*point, seed, 1 / point[0] if seed else 0.5) for seed in (0, 1) for point in curve(seed)
    ]
    files = {"a.csv": table("step,eval_return,seed,lr", rows)}
    assert arms(files) == {seed: ({}, curve(seed)) for seed in (0, 1)}
    assert "lr changes as a training goes on" in said(files, settings="lr")


def test_results_paths_and_ids_are_no_settings():
    def write(seed, _):
        config = {"seed": seed, "logdir": f"/x/{seed}", "gpu_id": seed % 2, "runName": f"a{seed}"}
        config |= {"env_fn": f"<function at 0x7f{seed}>", "lr": "1e-3" if seed else 0.001}
        rows = [(*point, seed % 2, seed) for point in curve(seed)]
        return {
            f"s{seed}/a.csv": table("step,eval_return,success,final_return", rows),
            f"s{seed}/config.json": json.dumps(config),
            f"s{seed}/summary.json": json.dumps({"hours": seed}),
        }

    assert arms(each_seed(write)) == {seed: ({}, curve(seed)) for seed in RATES}


def test_a_sweep_of_hydras_has_its_seeds_and_settings_only_in_a_hidden_folder(tmp_path):
    for job, (lr, seed) in enumerate([(0.1, 7), (0.1, 8), (0.3, 7)]):
        (tmp_path / f"{job}/.hydra").mkdir(parents=True)
        (tmp_path / f"{job}/eval.csv").write_text(scores(job))
        (tmp_path / f"{job}/.hydra/config.yaml").write_text(HYDRA.format(seed, lr))
        (tmp_path / f"{job}/.hydra/hydra.yaml").write_text(f"hydra: {{job: {{num: {job}}}}}")
    whole = read_all(found_in(tmp_path), settings="lr", seed_column="seed")
    assert (whole.notices, [use for use in whole.account if use.why]) == ([], [])
    runs = whole.runs
    found = [(each.run.config["lr"], each.run.seed, points(each)[EVAL]) for each in runs]
    assert sorted(found) == [("0.1", 7, curve(0)), ("0.1", 8, curve(1)), ("0.3", 7, curve(2))]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    "text",
    ["", "- lr\n", "lr: [0.1\n", "[" * 5000, "? [a]\n: b", "#" * 100_001, LAUGHS],
    ids=lambda text: text[:10],
)
def test_yaml_that_is_no_settings_is_skipped_with_the_reason(text):
    found = read_all({"s0/a.csv": scores(0), "s0/config.yaml": text})
    assert [points(run) for run in found.runs] == [{EVAL: curve(0)}]
    assert [bool(re.search("YAML|too long", use.why)) for use in found.account if use.why] == [True]


def test_a_trackers_parameters_are_settings_unless_the_user_says_otherwise():
    def write(seed, lr):
        parameters = {"seed": seed, "target_update": lr, "data_path": f"/{lr}"}
        return mlflow_run(seed, {EVAL: curve(seed)}, parameters)

    def configs(**options):
        return [config for config, _ in arms(each_seed(write), **options).values()]

    assert configs() == [{"target_update": str(lr)} for lr in RATES.values()]
    told = configs(ignore="target_update", settings="data_path")
    assert told == [{"data_path": f"/{lr}"} for lr in RATES.values()]
