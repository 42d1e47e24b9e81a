"""A known study, written in each tool's layout and sent in any order, imports to the same runs."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.importers.helpers import (
    EVAL,
    EVENTS,
    LATER_EVENTS,
    evaluations,
    events,
    json_lines,
    mlflow_run,
    monitor,
    points,
    read,
    saved,
    table,
    tagged,
)

INTERVAL = 500


def stable_baselines(seed, curve):
    return {
        f"logs/seed_{seed}/evaluations.npz": evaluations(curve),
        f"logs/seed_{seed}/progress.csv": table("time/total_timesteps,eval/mean_reward", curve),
        f"logs/seed_{seed}/0.monitor.csv": monitor([(10, 1), (30, 2)]),
        f"logs/seed_{seed}/PPO_1/{EVENTS}": events(*tagged("eval/mean_reward", curve)),
    }


def restarted(seed, curve):
    lost = [(step, -1) for step, _ in curve[1:]]
    return {
        f"tb/s{seed}/{EVENTS}": events(*tagged(EVAL, curve[:1] + lost)),
        f"tb/s{seed}/{LATER_EVENTS}": events(*tagged(EVAL, curve[1:]), began=2e9, purge_step=1),
    }


def rllib(seed, curve):
    rows = [{"timesteps_total": s, "evaluation": {"episode_reward_mean": v}} for s, v in curve]
    folder = f"PPO/PPO_e_ab12c_00000_0_seed={seed}_2024-01-15_12-30-45"
    return {
        f"{folder}/result.json": json_lines(rows),
        f"{folder}/progress.csv": table("timesteps_total,evaluation/episode_reward_mean", curve),
    }


def meta_critic(seed, curve):
    folder = f"logs/TD3_MC/Ant-v2_{seed}_2024_01_15_12_30_45"
    return {
        f"{folder}/evaluation_reward.npy": saved(np.save, [value for _, value in curve]),
        f"{folder}/loss_inf.npy": saved(np.save, np.ones((5, 4))),
    }


FOLDER_FOR_EACH_SEED = {
    "Stable-Baselines3": stable_baselines,
    "TensorBoard": restarted,
    "RLlib": rllib,
    "Meta-Critic": meta_critic,
    "MLflow": lambda n, c: mlflow_run(n, {EVAL: c}, {"seed": n}),
    "CleanRL": lambda n, c: {f"runs/e__m__{n}__1700000000/{EVENTS}": events(*tagged(EVAL, c))},
    "Spinning Up": lambda n, c: {
        f"x/x_s{n}/progress.txt": table("TotalEnvInteracts,AverageTestEpRet", c).replace(",", "\t")
    },
    "DrQ": lambda n, c: {
        f"x/1200_seed={n}/eval.csv": table("frame,episode_reward", c),
        f"x/1200_seed={n}/train.csv": table("frame,episode_reward", [(5, 1), (9, 2)]),
    },
    "download": lambda n, c: {f"run-s{n}-tag-eval_return.json": json.dumps([[0, *p] for p in c])},
    "JSON Lines": lambda n, c: {f"seed{n}.jsonl": json_lines({"step": s, EVAL: v} for s, v in c)},
    "curves": lambda n, c: {f"TD3_Ant-v1_{n}.npy": saved(np.save, [value for _, value in c])},
}
COLUMN_FOR_EACH_SEED = {
    "W&B": "seed-{} - eval/return",
    "Tianshou": "rew:seed_{}_0115/test_rew.csv",
    "spreadsheet": "Seed {}",
}


def written(layout, study):
    if layout in FOLDER_FOR_EACH_SEED:
        files = [FOLDER_FOR_EACH_SEED[layout](seed, curve) for seed, curve in study.items()]
        return {name: data for each in files for name, data in each.items()}
    if layout == "long table":
        rows = sorted((step, seed, value) for seed, curve in study.items() for step, value in curve)
        return {"all.csv": table("step,seed,return", rows)}
    head = ",".join(["Step", *map(COLUMN_FOR_EACH_SEED[layout].format, study)])
    steps = sorted({step for curve in study.values() for step, _ in curve})
    return {
        "all.csv": table(head, [[s, *(dict(c).get(s, "") for c in study.values())] for s in steps])
    }


curves = st.lists(st.integers(-4000, 40_000), min_size=2, max_size=6).map(
    lambda quarters: [(INTERVAL * index, value / 4) for index, value in enumerate(quarters)]
)


@pytest.mark.parametrize("layout", [*FOLDER_FOR_EACH_SEED, *COLUMN_FOR_EACH_SEED, "long table"])
@settings(max_examples=12)
@given(st.dictionaries(st.integers(0, 99_999), curves, min_size=2, max_size=4), st.data())
def test_a_study_imports_to_the_same_runs(layout, study, data):
    files = dict(data.draw(st.permutations(list(written(layout, study).items()))))
    runs, _ = read(files, step_interval=INTERVAL if layout in ("Meta-Critic", "curves") else None)
    assert sorted((run.run.seed, points(run)[EVAL]) for run in runs) == sorted(study.items())
