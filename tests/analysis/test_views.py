"""The answer, and what choosing tasks, methods and other studies does to it."""

import html

import numpy as np
import pytest

from critlab.analysis.searches import Search
from critlab.comparison.forest import forest
from critlab.errors import InvalidInput
from critlab.reports import terminal
from critlab.reports.plotly.figures import across_tasks
from critlab.reports.plotly.sweeps import sweeps
from critlab.schemas.plans import Trial
from tests.analysis.studies import Study, flat, trained


def around(level, seeds=5):
    return [flat(level + noise, np.array([0, 10**6])) for noise in np.linspace(-1, 1, seeds)]


def study_of(envs="AB", title="study", **levels):
    study = Study()
    study.title = title
    for index, env in enumerate(envs):
        for method, level in levels.items():
            level = level[index] if isinstance(level, tuple) else level
            study.add(
                method.replace("_MC", "-MC").replace("_", "+"), *around(level + index / 8), env=env
            )
    return study


def sentences(study, **options):
    return [answer.text for answer in study.summary(**options).answers]


def test_each_method_gets_one_sentence_that_covers_its_controls():
    study = study_of(X=0, X_MC=10, X_updates=0, X_params=20)
    assert sentences(study) == [
        "X-MC is better than X across 2 tasks (by task: 2 better); "
        "it is better than X+updates, and worse than X+params.",
        "X+updates against X is inconclusive across 2 tasks.",
        "X+params is better than X across 2 tasks (by task: 2 better).",
    ]


def test_the_sentence_does_not_hide_a_task_that_goes_the_other_way():
    assert sentences(study_of("ABCD", X=0, X_MC=(9, 9, 9, -9))) == [
        "X-MC against X is mixed across 4 tasks (by task: 3 better, 1 worse). "
        "X-MC is better on most seeds, but worse on D."
    ]
    assert sentences(study_of("A", X=0, X_MC=-9)) == ["X-MC is worse than X on A, by 9.00."]
    running = Study().add("X", flat(0)).add("X-MC", flat(1), status="running")
    assert sentences(running) == ["X-MC against X has no test yet."]


def test_no_choice_of_tasks_or_methods_changes_a_verdict():
    study = study_of("ABC", X=0, X_MC=(1.5, 2, 3), Y=0, Y_MC=1)
    whole = study.summary()
    for options in ({"hide": ["y-mc", "Y"]}, {"method": "X\nX-MC"}):
        part = study.summary(env=["a", "C"], **options)
        assert {(row.env, row.label) for row in part.rows} == {
            (env, label) for env in "AC" for label in ("X", "X-MC")
        }
        assert part.comparisons == [whole.comparisons[0], whole.comparisons[4]]
        assert (part.overall, part.answers) == (whole.overall[:1], whole.answers[:1])
    assert "hidden" in study.summary(hide="X\nY").notes[-1]
    with pytest.raises(InvalidInput, match="Did you mean 'X-MC'"):
        study.summary(hide="X_MC")


def test_hiding_the_reference_keeps_the_scale_of_the_others():
    study = study_of(X=1, X_MC=3)
    whole, part = (study.view(normalisation="none", hide=h).aggregate() for h in ("", "X"))
    assert ([g.iqm for g in part.groups], part.improvements) == ([whole.groups[1].iqm], [])


def including(study, other):
    other.runs = [run.model_copy(update={"id": f"old {run.id}"}) for run in other.runs]
    other.curves = {f"old {run}": curve for run, curve in other.curves.items()}
    study.included = [other]
    return study


def test_a_new_method_meets_the_baseline_of_an_included_study():
    new = including(study_of("A", X_MC=9), study_of("A", "old", X=0, Y=0, Y_MC=5))
    assert sentences(new) == ["X-MC is better than X on A, by 9.00."]
    assert len(new.summary(baseline="Y").comparisons) == 3


def test_the_same_method_in_two_studies_is_never_pooled():
    summary = including(study_of("A", X=0, X_MC=9), study_of("A", "old", X=0)).summary()
    assert [(row.label, row.n) for row in summary.rows] == [("X", 5), ("X-MC", 5), ("X (old)", 5)]
    assert [(c.baseline, c.warnings) for c in summary.comparisons] == [("X", [])]


def test_one_training_that_was_picked_twice_counts_once():
    study = Study().add("TD3", *around(0, 2), **trained()).add("TD3", flat(-1), **trained())
    (row,) = study.summary().rows
    assert (row.n, list(row.left_out.values())) == (2, ["seed 0 is there twice"])


def test_the_plot_holds_zero_and_every_interval_and_warnings_stand_with_their_pair():
    study = study_of(X=0, X_MC=(500, -0.02), Y=0, Y_MC=0)
    study.add("X-MC", flat(0, [0]), first_seed=7, env="A", status="failed")
    found = forest(study.summary())
    (first,), (second,) = (block.lines for block in found.blocks)
    for axis, cell in zip(found.axes, first.cells, strict=True):
        assert axis.low < min(0, *cell.interval) < max(0, *cell.interval) < axis.high
        assert 0 in axis.ticks and len(axis.ticks) > 1  # noqa: PT018
    assert first.warnings == ["On A: Not counted for X-MC: seed 7 failed at step 0."]
    assert second.warnings == []
    assert terminal.answers(study.summary())[1].splitlines()[1:] == [
        "X-MC vs X   |             +    -------o-------   (1 warning below)",
        "Y-MC vs Y   o                  -------o-------",
    ]


def test_no_two_of_21_groups_look_alike_on_screen_or_in_grey():
    from critlab.reports.matplotlib.line_styles import line_styles

    study = Study()
    for rate in range(21):
        study.add(["X", "Y"][rate > 16], flat(rate), spec={"lr": rate})
    styles = study.view().styles
    assert len(set(styles.values())) == 21
    assert len({(look["linestyle"], look["marker"]) for look in line_styles(styles).values()}) == 21


@pytest.mark.parametrize(
    ("scores", "ending"),
    [
        ((5, 1000, 1000), " That is a tie: it is only the first of 2 with this score."),
        ((5, 1000, 5), ""),
    ],
)
def test_the_best_of_a_grid_or_a_tuning_is_called_a_tie_if_it_is_one(scores, ending):
    study, trials = Study(), []
    for number, (tau, score) in enumerate(zip((0.1, 0.2, 0.3), scores, strict=True)):
        study.add("TD3", flat(score), flat(score), env="Ant-v5", **trained(tau=tau))
        trials.append(Trial(number=number, values={"tau": tau}, ended=True, score=score))
    study.searches = [Search("TD3", 3, {"Ant-v5": trials}, {"tau": {"choices": [0.1, 0.2, 0.3]}})]
    summary = study.summary()
    for found in (summary.grids[0], summary.tuning[0]):
        assert found.text.endswith(f"is tau=0.2, with 1,000.00.{ending}")
    (drawn,) = sweeps(summary, {}, columns=1)["data"]
    stars = [symbol == "star" for symbol in drawn["marker"]["symbol"]]
    assert stars == [score == 1000 for score in scores] * 2


def test_long_names_beside_an_interval_are_wrapped_whole():
    name = "TD3 <b>&</b> actor_lr=0.0003 " + "x" * 50
    view = study_of(X=0, X_MC=1).view()
    aggregate = view.aggregate()
    aggregate.improvements[0].baseline = name
    (drawn,) = across_tasks(aggregate, view.styles)["improvement"]["data"]
    lines = [html.unescape(line) for line in drawn["y"][0].split("<br>")]
    assert "".join(lines) == f"X-MC > {name}"
    assert max(map(len, lines)) < 20
    assert "<b>" not in drawn["y"][0]
