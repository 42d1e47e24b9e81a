"""A random study, written in any layout as people save it, imports to the same runs or asks."""

import contextlib
import gzip
import json
import re

import numpy as np
import pandas
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from critlab import InvalidInput
from tests.importers.helpers import (
    EVAL,
    EVENTS,
    LATER_EVENTS,
    TRAIN,
    evaluations,
    events,
    json_lines,
    mlflow_run,
    monitor,
    points,
    read,
    read_all,
    saved,
    table,
    tagged,
    zipped,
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
    "download as CSV": lambda n, c: {
        f"run-s{n}-tag-eval_return.csv": table("Wall time,Step,Value", [(17, *p) for p in c])
    },
    "monitor": lambda n, c: {f"logs/seed_{n}/monitor.csv": monitor(c, env="e")},
    "Dreamer": lambda n, c: {
        f"run-s{n}/scores.jsonl": json_lines({"step": s, "episode/score": v} for s, v in c)
    },
    "episodes": lambda n, c: {
        f"seed_{n}.csv": table(
            "episode,steps,reward", [(i, INTERVAL if i else 0, v) for i, (_, v) in enumerate(c)]
        )
    },
    "JSON Lines": lambda n, c: {f"seed{n}.jsonl": json_lines({"step": s, EVAL: v} for s, v in c)},
    "W&B's history": lambda n, c: {
        f"seed_{n}/history.csv": table(
            f"_step,counters/frames,{EVAL}", [(10 * i + 9, *p) for i, p in enumerate(c)]
        )
    },
    "Sacred": lambda n, c: {
        f"sacred/{n + 1}/config.json": json.dumps({"seed": n}),
        f"sacred/{n + 1}/info.json": json.dumps(
            {"test_return_mean": [v for _, v in c], "test_return_mean_T": [s for s, _ in c]}
        ),
    },
    "arrays": lambda n, c: {
        f"seed{n}.npz": saved(np.savez, steps=[s for s, _ in c], returns=[v for _, v in c])
    },
    "curves": lambda n, c: {f"TD3_Ant-v1_{n}.npy": saved(np.save, [value for _, value in c])},
}
COLUMN_FOR_EACH_SEED = {
    "W&B": "seed-{} - eval/return",
    "Tianshou": "rew:seed_{}_0115/test_rew.csv",
    "spreadsheet": "Seed {}",
}


def long_rows(study):
    return [(*key, step, value) for key, curve in study.items() for step, value in curve]


def wide(column, seeds):
    head = ",".join(["Step", *map(column.format, seeds)])
    steps = sorted({step for curve in seeds.values() for step, _ in curve})
    return table(head, [[s, *(dict(c).get(s, "") for c in seeds.values())] for s in steps])


def blocks(study):
    groups = {key[:2]: {k[2]: c for k, c in study.items() if k[:2] == key[:2]} for key in study}
    return "".join(f"Method: {m}\nEnv: {e}\n{wide('Seed {}', s)}" for (m, e), s in groups.items())


# These say the method and the task themselves. A study is its curves by (method, task, seed).
WHOLE_STUDY = {
    "long table": lambda s: {
        "all.csv": table("algo,task,seed,step,return", sorted(long_rows(s), key=lambda r: r[3]))
    },
    "tidy table": lambda s: {
        "all.csv": table("method,env,seed,step,value,metric", [(*r, EVAL) for r in long_rows(s)])
    },
    "xs and ys": lambda s: {
        "all.json": json.dumps(
            [
                {"method": m, "task": e, "seed": n, "xs": [*dict(c)], "ys": [*dict(c).values()]}
                for (m, e, n), c in s.items()
            ]
        )
    },
    "Parquet": lambda s: {
        "all.parquet": pandas.DataFrame(
            long_rows(s), columns=["method", "env", "seed", "step", EVAL]
        ).to_parquet()
    },
    "blocks": lambda s: {"all.txt": blocks(s)},
}
LAYOUTS = [*FOLDER_FOR_EACH_SEED, *COLUMN_FOR_EACH_SEED, *WHOLE_STUDY]


def written(layout, study):
    """The files, and the options that they need."""
    if layout in WHOLE_STUDY:
        return WHOLE_STUDY[layout](study), {"method": None, "env": None}
    seeds = {seed: curve for (_, _, seed), curve in study.items()}
    if layout in COLUMN_FOR_EACH_SEED:
        return {"all.csv": wide(COLUMN_FOR_EACH_SEED[layout], seeds)}, {}
    files = [FOLDER_FOR_EACH_SEED[layout](seed, curve) for seed, curve in seeds.items()]
    options = {"step_interval": INTERVAL} if layout in ("Meta-Critic", "curves") else {}
    options |= {"length_column": "steps"} if layout == "episodes" else {}
    return {name: data for each in files for name, data in each.items()}, options


def with_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


# In the order in which they can follow each other.
AS_PEOPLE_SAVE_IT = {
    "upper case": lambda text: re.sub("(?i)step|return|seed", lambda m: m[0].upper(), text),
    "decimal commas": with_commas,
    "tabs": lambda text: text if {";", "\t"} & {*text} else text.replace(",", "\t"),
    "padding": lambda text: text if {";", "\t"} & {*text} else text.replace(",", ", "),
    "blank rows": lambda text: text.replace("\n", "\n\n"),
    "a title": lambda text: f"Second try\n\n{text}",
    "no last line end": lambda text: text.rstrip("\n"),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
}


def varied(files, changes, packing):
    found = {}
    for name, data in files.items():
        if name.endswith((".csv", ".txt")):
            for change in (each for each in AS_PEOPLE_SAVE_IT if each in changes):
                data = AS_PEOPLE_SAVE_IT[change](data)
        data = data.encode() if isinstance(data, str) else data
        if packing == "gzip" and name.endswith((".csv", ".txt", ".json", ".jsonl")):
            name, data = f"{name}.gz", gzip.compress(data)
        found[name] = data
    return {"upload.zip": zipped(found)} if packing == "zip" else found


curves = st.lists(st.integers(-8000, 80_000), min_size=2, max_size=6).map(
    lambda eighths: [(INTERVAL * index, value / 8) for index, value in enumerate(eighths)]
)


@st.composite
def studies(draw, layout):
    groups = [("m", "e")]
    if layout in WHOLE_STUDY:
        pairs = st.tuples(st.sampled_from(["TD3", "ours"]), st.sampled_from(["Ant-v5", "walk"]))
        groups = draw(st.lists(pairs, min_size=2, max_size=3, unique=True))
    seeds = st.dictionaries(st.integers(0, 99_999), curves, min_size=2, max_size=3)
    return {(*group, seed): curve for group in groups for seed, curve in draw(seeds).items()}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=15, phases=[Phase.generate])
@given(
    st.sets(st.sampled_from([*AS_PEOPLE_SAVE_IT])), st.sampled_from(["", "gzip", "zip"]), st.data()
)
def test_a_study_imports_to_the_same_runs_or_asks(layout, changes, packing, data):
    study = data.draw(studies(layout))
    files, options = written(layout, study)
    files = varied(dict(data.draw(st.permutations(list(files.items())))), changes, packing)
    try:
        found = read_all(files, **options)
    except InvalidInput as question:  # of values that are all like 1,125, and of nothing else
        assert "decimal commas" in changes and "--decimal-mark" in str(question)  # noqa: PT017, PT018
        found = read_all(files, **options, decimal_mark=",")
    score = TRAIN if layout in ("monitor", "Dreamer", "episodes") else EVAL
    runs = [((r.run.method, r.run.env, r.run.seed), points(r)[score]) for r in found.runs]
    assert sorted(runs) == sorted(study.items())
    read_as_the_score = sum(use.values for use in found.account if use.read_as == score)
    copies = {"Stable-Baselines3": 3, "RLlib": 2}.get(layout, 1)
    assert read_as_the_score == copies * sum(map(len, study.values()))


PIECES = [
    b"",
    b"\0",
    b"\xff",
    b"\n",
    b",",
    b"-",
    b'"',
    b"[]",
    b"{}",
    b"null",
    b"nan",
    b"1e999",
    b"9" * 30,
]
OPTIONS = [
    {},
    {"resumed": True},
    {"split_seeds": True},
    {"step_scale": 0.001},
    {"step_interval": 3},
    {"value_column": "value"},
    {"settings": "seed", "ignore": "step"},
    {"length_column": "step"},
    {"step_column": "step", "seed_column": "return"},
]


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=25, phases=[Phase.generate])
@given(st.sampled_from(OPTIONS), st.sampled_from(["", "", "gzip", "zip"]), st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(layout, more, packing, data):
    files, options = written(layout, data.draw(studies(layout)))
    files = varied(files, (), packing)
    name = data.draw(st.sampled_from(sorted(files)))
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(files[name])))
        end = start + data.draw(st.sampled_from([0, 1, 4, 10**6]))
        files[name] = files[name][:start] + data.draw(st.sampled_from(PIECES)) + files[name][end:]
    with contextlib.suppress(InvalidInput):
        runs, _ = read(files, **options | more)
        assert all((np.diff(s.steps) > 0).all() for run in runs for s in run.metrics.values())
