"""Who wins, among many methods and with no baseline."""

import numpy as np
import pytest

from critlab.reports import terminal
from critlab.reports.html import report
from tests.analysis.studies import MILLION, Study, flat
from tests.analysis.test_views import around, study_of
from tests.studies.hopeful import names_a_leader
from tests.studies.simulation import SHAPES


def standings(study, **options):
    return [(r.env, r.order, r.leader, r.tied) for r in study.summary(**options).ranking]


def test_freely_named_methods_are_ranked_by_task_and_overall():
    study = study_of("ABC", ace=(30, 30, 20.2), bee=(20, 10, 20), cat=(10, 20, 0))
    assert standings(study) == [
        (None, ["ace", "bee", "cat"], "ace", []),
        ("A", ["ace", "bee", "cat"], "ace", []),
        ("B", ["ace", "cat", "bee"], "ace", []),
        ("C", ["ace", "bee", "cat"], None, ["ace", "bee"]),
    ]
    said = "C: No sole leader: ace scores best, but is not told apart from bee."
    assert said in terminal.text(study.summary())
    assert said in report(study.view())
    assert standings(study, baseline="cat") == standings(study)
    assert standings(study, env="C") == standings(study)[::3]
    assert standings(study, goal="minimize", env="A")[1] == ("A", ["cat", "bee", "ace"], "cat", [])


def test_a_method_that_lacks_a_task_does_not_lead_overall():
    study = study_of("ABC", ace=10, bee=0)
    study.add("cat", *around(99.1), env="A").add("cat", *around(99.2), env="B")
    assert standings(study)[0] == (None, ["ace", "bee", "cat"], None, ["ace", "cat"])


def test_hiding_the_others_makes_no_leader():
    study = study_of("A", **{f"m{n}": n / 5 for n in range(8)})
    assert standings(study_of("A", m0=0, m7=1.4))[0][2] == "m7"
    assert standings(study, method="m0\nm7") == [("A", ["m7", "m0"], None, ["m7", "m0"])]


@pytest.mark.slow
@pytest.mark.parametrize(("methods", "tasks", "studies"), [(2, 1, 2000), (3, 2, 300), (8, 4, 40)])
def test_equal_methods_have_a_sole_leader_in_under_5_percent_of_studies(methods, tasks, studies):
    rng = np.random.default_rng(0)
    found = [names_a_leader(rng, SHAPES["normal"], methods, tasks, 5) for _ in range(studies)]
    assert np.mean(found) < 0.05


def test_a_metric_with_no_goal_has_no_leader():
    study = study_of("A", ace=10, bee=0)
    study.logs = "cost"
    (found,) = study.summary(metric="cost").ranking
    assert (found.leader, found.text) == (None, "ace is highest: it is told apart from bee.")


def test_a_method_that_never_learns_is_not_tied_with_one_that_always_does():
    study = study_of("A", slow=5).add("ace", *[flat(100)] * 5, env="A")
    for method in "bcdefgh":
        study.add(method, *[flat(0)] * 5, env="A")
    assert standings(study)[0][2] == "ace"


def test_a_ranking_names_its_step_where_the_table_has_longer_curves():
    study = Study().add("short", *(flat(level, MILLION[:101]) for level in (1, 2, 3)))
    study.add("long", *(flat(level) for level in (1.5, 2.5, 3.5)))
    assert "all are ranked at step 500,000." in study.summary().ranking[0].text
    assert "ranked at" not in study_of("A", ace=1, bee=2).summary().ranking[0].text
