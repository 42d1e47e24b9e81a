"""One HTML file that holds a whole comparison, and needs no network."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

import orjson

from critlab.web import figures, tables
from critlab.web.view import View

# The full bundle, which the plotly wheel holds, takes a browser three times as long to start.
PLOTLY = files("critlab.web") / "static/vendor/plotly/plotly-cartesian.min.js"

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><link rel="icon" href="data:,">
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .3em .9em; border-bottom: 1px solid #ddd; text-align: left }}
</style>
<h1>{title}</h1>
<p>Scores are of {metric}, as mean ± standard deviation across seeds. Verdicts test {score}.</p>
<table>{table}</table>
<ul>{findings}</ul>
{sections}
<script>{plotly}</script>
<script>
{figures}.forEach((figure, index) => Plotly.newPlot("figure-" + index,
  {{...figure, config: {{responsive: true, displaylogo: false, showSendToCloud: false}}}}));
</script>
</html>
"""


def report(view: View) -> str:
    def each(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    def listed(texts: Sequence[str]) -> str:
        return f"<ul>{each('li', texts)}</ul>" if texts else ""

    summary, aggregate = view.summary(), view.aggregate()
    across = figures.across_tasks(aggregate, view.styles)
    lacking = [f"Left out, for lack of a score on a task: {', '.join(aggregate.left_out)}."]
    doubts = [aggregate.normalisation, *(lacking if aggregate.left_out else [])]
    sections = [
        ("Learning curves", view.curves(), []),
        ("Max average return", view.boxes(), []),
        ("The meta-critic's influence", view.influence(), []),
        ("Across tasks", across["iqm"], [*doubts, *aggregate.warnings]),
        ("Improvement", across["improvement"], []),
        ("Profiles", across["profiles"], []),
    ]
    drawn = [
        (heading, figure, notes) for heading, figure, notes in sections if figure["data"] or notes
    ]
    rows = [each("th", tables.HEAD), *(each("td", row) for row in tables.cells(summary))]
    plots = [figure for _, figure, _ in drawn]
    data = orjson.dumps(plots, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return _PAGE.format(
        title=escape(view.source.title),
        metric=escape(summary.metric),
        score="each seed's peak" if summary.score == "mean_of_max" else "each seed's final mean",
        table="".join(f"<tr>{row}</tr>" for row in rows),
        findings="".join(
            f"<li>{escape(text)}{listed(warnings)}</li>"
            for text, warnings in tables.findings(summary)
        ),
        sections="".join(
            f'{each("h2", [heading])}{listed(notes)}<div id="figure-{index}"></div>'
            for index, (heading, _, notes) in enumerate(drawn)
        ),
        plotly=PLOTLY.read_text(encoding="utf-8"),
        figures=data.replace("<", "\\u003c"),
    )
