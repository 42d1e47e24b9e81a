"""A study's methods paragraph: seeds, steps, score, test and tuning budget."""

from collections import Counter
from collections.abc import Sequence

from critlab.analysis.groups import Group
from critlab.analysis.phrases import listed, number
from critlab.comparison.view import View
from critlab.reports.captions import joined, notes, scope, seed_counts, spread, tests
from critlab.schemas.bundle import Manifest
from critlab.schemas.comparisons import Summary
from critlab.spec.search import trial_budget
from critlab.wording import plural


def paragraph(view: View, summary: Summary, manifest: Manifest) -> str:
    if not (rows := [row for row in summary.rows if row.n]):
        return "No run has a score yet."
    left_out = sum(len(row.left_out) for row in summary.rows)
    return joined(
        f"We ran {listed(row.label for row in rows)} on {listed(row.env for row in rows)}, with "
        f"{seed_counts(row.n for row in rows)} for each method and task, scored up to "
        f"{spread(row.step or 0 for row in rows)} environment steps.",
        f"Seeds that do not count, each named under the table: {left_out}." * (left_out > 0),
        _evaluation(view.groups),
        f"A seed's score is {summary.viewed.definition}, unsmoothed.",
        notes(list(dict.fromkeys(text for c in summary.comparisons for text in c.conditions))),
        _test(view, summary, manifest),
        _tuning(view, summary, manifest),
        _history(summary),
        scope(view),
    )


def _history(summary: Summary) -> str:
    """Changes of the objective and exclusions are part of the scope."""
    done = [e.text for e in summary.history if e.kind not in ("objective", "excluded", "included")]
    return joined("After the study had scores:", notes(done)) if done else ""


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
    count = len(view.asked.pairs) + len(view.asked.removed_pairs)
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
        text += " Where settling added seeds for other tests, a winner needs p < 0.005."
    across = "Across tasks, a permutation test is applied to the probability of improvement."
    return joined(tests(view), text, across * bool(summary.overall))


def _tuning(view: View, summary: Summary, manifest: Manifest) -> str:
    shown = {view.methods[label] for label in view.shown_labels}
    budgets: dict[str, list[str]] = {}
    for arm in manifest.arms:
        if arm.search and arm.method in shown:
            tune = arm.tune()
            budget = (
                f"{plural(trial_budget(arm.search), 'trial')} of {plural(tune.seeds, 'seed')} and "
                f"{tune.total_steps:,} steps on each task, over {listed(tune.space)}, by TPE; "
                f"the winner{' across tasks' * tune.across_tasks} then ran on fresh seeds"
            )
            budgets.setdefault(budget, []).append(arm.method)
    for grid in summary.grids:
        then = "the best then ran on fresh seeds" if grid.confirmed else "all are reported"
        budgets.setdefault(f"a grid of {len(grid.points)} settings; {then}", []).append(grid.method)
    if not budgets:
        return "No tuning was done in this study."
    sentences = [f"{listed(names)} had {budget}." for budget, names in budgets.items()]
    tuned = {name for names in budgets.values() for name in names}
    untuned = sorted(shown - tuned)
    return joined("Tuning:", *sentences, f"{listed(untuned)} had none." if untuned else "")


def versions(manifest: Manifest) -> dict[str, list[str]]:
    """Of each package, those that trained a run, the most used first."""
    found: dict[str, Counter[str]] = {}
    for run in manifest.runs:
        packages = run.provenance.get("versions")
        for name, version in packages.items() if isinstance(packages, dict) else ():
            found.setdefault(name, Counter())[str(version)] += 1
    return {name: [each for each, _ in counts.most_common()] for name, counts in found.items()}
