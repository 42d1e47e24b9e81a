"""A study's methods paragraph: seeds, steps, score, test and tuning budget."""

from collections import Counter
from collections.abc import Iterable, Sequence

from critlab.analysis.groups import Group
from critlab.analysis.verdicts import number
from critlab.comparison.view import View
from critlab.reports.captions import joined, scope, seed_counts, spread, tests
from critlab.schemas.bundle import Manifest
from critlab.schemas.comparisons import Summary
from critlab.wording import plural

_SCORES = {
    "mean_of_max": "its highest",
    "final_mean": "the mean of its last 10 values, of those from the middle of its run on, of",
}


def paragraph(view: View, summary: Summary, manifest: Manifest) -> str:
    if not (rows := [row for row in summary.rows if row.n]):
        return "No run has a score yet."
    left_out = sum(len(row.left_out) for row in summary.rows)
    return joined(
        f"We ran {_listed(row.label for row in rows)} on {_listed(row.env for row in rows)}, with "
        f"{seed_counts(row.n for row in rows)} for each method and task, scored up to "
        f"{spread(row.step or 0 for row in rows)} environment steps.",
        f"Seeds that do not count, each named under the table: {left_out}." * (left_out > 0),
        _evaluation(view.groups),
        f"A seed's score is {_SCORES[summary.score]} {summary.metric}, unsmoothed.",
        _test(view, summary, manifest),
        _tuning(view, summary, manifest),
        scope(view),
    )


def _listed(names: Iterable[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last


def _evaluation(groups: Sequence[Group]) -> str:
    specs = [g.settings for g in groups if not g.external and "eval_every" in g.settings]
    if not specs:
        return ""
    which = "Policies" if len(specs) == len(groups) else "The policies that critlab's loop trained"
    return (
        f"{which} were evaluated every {spread(each['eval_every'] for each in specs)} steps, on "
        f"{spread(each['eval_episodes'] for each in specs)} episodes without exploration."
    )


def _test(view: View, summary: Summary, manifest: Manifest) -> str:
    if not summary.comparisons:
        return "No comparison was tested."
    count = len(view.evidence.pairs)
    correction = f" with Holm's correction for {count} comparisons" if count > 1 else ""
    text = f"The test is Welch's, two-sided, at 5%{correction}."
    if (plan := manifest.settle) and any(each.max_looks for each in summary.comparisons):
        text = (
            f"Seeds were added in batches of {plan.batch}, up to {plan.max_seeds}, with Welch's "
            "two-sided test after each. Pocock's boundary and Bonferroni's correction keep the "
            "chance of any false winner under 5%."
        )
        if plan.margin:
            text += f" Equivalence within ±{number(plan.margin)} is by two one-sided tests."
    elif manifest.settle:
        text += " Seeds were added until other tests had an answer, so p values may be too small."
    across = "Across tasks, a permutation test is applied to the probability of improvement."
    return joined(tests(view), text, across * bool(summary.overall))


def _tuning(view: View, summary: Summary, manifest: Manifest) -> str:
    shown = {view.methods[label] for label in view.shown_labels}
    budgets: dict[str, list[str]] = {}
    for arm in manifest.arms:
        if arm.search and arm.method in shown:
            tune = arm.tune()
            budget = (
                f"{plural(tune.trials, 'trial')} of {plural(tune.seeds, 'seed')} and "
                f"{tune.total_steps:,} steps on each task, over {_listed(tune.space)}, by TPE; "
                "the winner then ran on fresh seeds"
            )
            budgets.setdefault(budget, []).append(arm.method)
    for grid in summary.grids:
        then = "the best then ran on fresh seeds" if grid.confirmed else "all are reported"
        budgets.setdefault(f"a grid of {len(grid.points)} settings; {then}", []).append(grid.method)
    if not budgets:
        return "No tuning was done in this study."
    sentences = [f"{_listed(names)} had {budget}." for budget, names in budgets.items()]
    tuned = {name for names in budgets.values() for name in names}
    untuned = sorted(shown - tuned)
    return joined("Tuning:", *sentences, f"{_listed(untuned)} had none." if untuned else "")


def versions(manifest: Manifest) -> dict[str, list[str]]:
    """Of each package, those that trained a run, the most used first."""
    found: dict[str, Counter[str]] = {}
    for run in manifest.runs:
        packages = run.provenance.get("versions")
        for name, version in packages.items() if isinstance(packages, dict) else ():
            found.setdefault(name, Counter())[str(version)] += 1
    return {name: [each for each, _ in counts.most_common()] for name, counts in found.items()}
