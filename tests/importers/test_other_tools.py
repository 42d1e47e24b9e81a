"""Layouts of further tools, with the names that their code writes and with made-up numbers."""

import json

import pytest

from tests.importers.helpers import EVAL, EVENTS, TRAIN, events, points, read, said, table, tagged

STEPS = [4000, 8000, 12000]
TESTED, TRAINED = [10.0, 30.0, 50.0], [4.0, 18.0, 42.0]
A, B = list(zip(STEPS, TESTED, strict=True)), list(zip(STEPS, TRAINED, strict=True))
COUNT, OTHER = [0, 1, 2], [0.5, 0.25, 0.125]


def columns(named, separator=","):
    return table(",".join(named), zip(*named.values(), strict=True)).replace(",", separator)


def by(steps, tags):
    return events(
        *(r for tag, each in tags.items() for r in tagged(tag, zip(steps, each, strict=True)))
    )


def headerless(values):
    return "".join(
        f"{n + 1},{step},{value}\n" for n, step, value in zip(COUNT, STEPS, values, strict=True)
    )


# For each tool: a run's files, the options that it asks for, and its two returns.
LAYOUTS = {
    "rlkit": (
        {
            "progress.csv": columns(
                {
                    "Epoch": COUNT,
                    "expl/num steps total": STEPS,
                    "eval/num steps total": [5000, 10000, 15000],
                    "expl/Average Returns": TRAINED,
                    "expl/Returns Mean": TRAINED,
                    "expl/Rewards Mean": OTHER,
                    "eval/Average Returns": TESTED,
                    "eval/Returns Mean": TESTED,
                    "eval/Returns Std": OTHER,
                    "eval/Rewards Mean": OTHER,
                }
            ),
            "variant.json": json.dumps({"algorithm": "SAC", "hidden_sizes": [256, 256]}),
        },
        {},
        (A, B),
    ),
    "PFRL": (
        {
            "scores.txt": columns(
                {"steps": STEPS, "episodes": [52, 128, 150], "elapsed": [3.7, 11.8, 20.1]}
                | {"mean": TESTED, "median": TRAINED, "stdev": OTHER, "max": [99] * 3},
                "\t",
            ),
            "args.txt": '{"seed": 1, "steps": 12000}',
            "command.txt": "train.py --seed 1 --steps 12000\n",
        },
        {"value_column": "mean"},
        (A, None),
    ),
    "OpenAI baselines": (
        {
            "progress.csv": columns(
                {"eprewmean": TRAINED, "eval_eprewmean": TESTED, "misc/nupdates": [1, 2, 3]}
                | {"misc/serial_timesteps": [500, 1000, 1500], "misc/total_timesteps": STEPS}
            ),
            "log.txt": "Logging to /tmp/x\n---------\n| eprewmean | 4 |\n---------\n",
        },
        {},
        (A, B),
    ),
    "CS 285": (
        {
            EVENTS: by(
                COUNT,
                {"Eval_AverageReturn": TESTED, "Eval_StdReturn": OTHER, "Train_MaxReturn": TESTED}
                | {"Train_AverageReturn": TRAINED, "Train_EnvstepsSoFar": STEPS},
            )
        },
        {},
        (A, B),
    ),
    "skrl": (
        {
            EVENTS: by(
                STEPS,
                {"Reward / Total reward (mean)": TRAINED, "Reward / Total reward (max)": TESTED}
                | {"Episode / Total timesteps (mean)": [31, 225, 291]},
            )
        },
        {},
        (None, B),
    ),
    "Tonic": (
        {
            "log.csv": columns(
                {"test/episode_length/mean": [9] * 3, "test/episode_score/mean": TESTED}
                | {"test/episode_score/std": OTHER, "train/episode_score/mean": TRAINED}
                | {"train/steps": STEPS, "train/steps_per_second": [800, 810, 790]}
            )
        },
        {},
        (A, B),
    ),
    "OmniSafe": (
        {
            "progress.csv": columns(
                {"Metrics/EpRet": TRAINED, "Metrics/EpCost": OTHER, "Metrics/TestEpRet": TESTED}
                | {"Train/Epoch": COUNT, "TotalEnvSteps": STEPS, "Value/reward_critic": OTHER}
            )
        },
        {},
        (A, B),
    ),
    "ML-Agents": (
        {
            f"Walker/{EVENTS}": by(
                STEPS, {"Environment/Cumulative Reward": TRAINED, "Policy/Entropy": OTHER}
            )
        },
        {},
        (None, B),
    ),
    "rl_games": (
        {
            f"summaries/{EVENTS}": events(
                *tagged("rewards/step", B),
                *tagged("rewards/iter", zip(COUNT, TRAINED, strict=True)),
                *tagged("rewards/time", zip([3, 7, 11], TRAINED, strict=True)),
            )
        },
        {},
        (None, B),
    ),
    "garage": (
        {
            "progress.csv": columns(
                {"Evaluation/AverageDiscountedReturn": OTHER, "Evaluation/AverageReturn": TESTED}
                | {"Evaluation/Iteration": COUNT, "Evaluation/StdReturn": OTHER}
                | {"TotalEnvSteps": STEPS}
            )
        },
        {},
        (A, None),
    ),
    "d3rlpy": (
        {
            "environment.csv": headerless(TESTED),
            "actor_loss.csv": headerless(OTHER),
            "temp.csv": headerless(OTHER),
            "params.json": '{"config": {"type": "sac"}}',
        },
        {"step_column": "column 2", "value_column": "environment"},
        (A, None),
    ),
}


@pytest.mark.parametrize(
    "folders", [["x/seed_3"], ["x/run_1", "x/run_2"], ["x/monday", "x/friday"]]
)
@pytest.mark.parametrize("tool", LAYOUTS)
def test_a_run_is_read_or_asks_for_its_options(tool, folders):
    own, options, returns = LAYOUTS[tool]
    files = {f"{folder}/{name}": data for folder in folders for name, data in own.items()}
    given = {}
    for option, value in options.items():
        assert f"--{option.replace('_', '-')}" in said(files, **given)
        given[option] = value
    runs, _ = read(files, **given)
    assert [(points(r).get(EVAL), points(r).get(TRAIN)) for r in runs] == [returns] * len(folders)
