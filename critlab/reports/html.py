"""One HTML file that holds a whole comparison, and needs no network."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

import orjson

from critlab.comparison.view import View
from critlab.errors import InvalidInput
from critlab.reports import captions, tables
from critlab.reports.plotly import figures
from critlab.schemas.comparisons import Summary

# The full bundle, which the plotly wheel holds, takes a browser three times as long to start.
PLOTLY = files("critlab.web") / "static/vendor/plotly/plotly-cartesian.min.js"

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><link rel="icon" href="data:,">
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .3em .9em; border-bottom: 1px solid #ddd; text-align: left }}
img {{ width: 100%; max-width: 960px }}
.caption {{ color: #555; font-size: 13px }}
</style>
<h1>{title}</h1>
<p>{scope}</p>
<ul>{answers}</ul>
{verdicts}
{sections}
<h2>Scores</h2>
<table>{table}</table>
<p class="caption">{scores}</p>
<h2>Verdicts</h2>
<p class="caption">{tests}</p>
<ul>{findings}</ul>
{history}
<script>{plotly}</script>
<script>
{figures}.forEach((figure, index) => Plotly.newPlot("figure-" + index,
  {{...figure, config: {{responsive: true, displaylogo: false, showSendToCloud: false}}}}));
</script>
</html>
"""


def _elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _listed(texts: Sequence[str]) -> str:
    return f"<ul>{_elements('li', texts)}</ul>" if texts else ""


def _history(summary: Summary) -> str:
    return "<h2>History</h2>" * bool(summary.history) + _listed([e.text for e in summary.history])


def _verdict_plot(view: View) -> str:
    from critlab.reports.matplotlib.figures import draw  # Matplotlib loads only now

    try:
        svg, caption = draw(view, "verdicts", "svg", 7.5, with_caption=False)
    except InvalidInput:  # it is empty or too large, and the verdicts in words follow
        return ""
    image = f'<img alt="The verdicts" src="data:image/svg+xml;base64,{b64encode(svg).decode()}">'
    return f'{image}<p class="caption">{escape(caption)}</p>'


def report(view: View) -> str:
    summary, aggregate, styles = view.summary(), view.aggregate(), view.styles
    curves, boxes, influence = view.plotted_curves(), view.plotted_boxes(), view.plotted_influence()
    across = figures.across_tasks(aggregate, styles)
    aggregate_caption = captions.joined(captions.aggregate(view, aggregate), *aggregate.warnings)
    sections = [
        ("Learning curves", figures.curves(view, curves), captions.curves(view, curves)),
        (
            view.objective.title,
            figures.boxes(view),
            captions.boxes(view, boxes),
        ),
        ("Across tasks", across["iqm"], aggregate_caption),
    ]
    optional = [
        ("Improvement", across["improvement"], ""),
        ("Profiles", across["profiles"], ""),
        (
            "The meta-critic's influence",
            figures.curves(view, influence),
            captions.curves(view, influence),
        ),
    ]
    sections += [section for section in optional if section[1]["data"]]
    rows = [
        _elements("th", tables.head(summary)),
        *(_elements("td", row) for row in tables.cells(summary)),
    ]
    plots = [figures.with_legend(figure) for _, figure, _ in sections]
    data = orjson.dumps(plots, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return _PAGE.format(
        title=escape(view.title),
        scope=escape(captions.scope(view)),
        answers=_elements(
            "li", [*tables.rankings(summary), *(answer.text for answer in summary.answers)]
        ),
        verdicts=_verdict_plot(view) if summary.answers else "",
        scores=escape(captions.scores(view, summary)),
        history=_history(summary),
        tests=escape(captions.tests(view)),
        table="".join(f"<tr>{row}</tr>" for row in rows),
        findings="".join(
            f"<li>{escape(text)}{_listed(warnings)}</li>"
            for text, warnings in tables.findings(summary)
        ),
        sections="".join(
            f'{_elements("h2", [heading])}<div id="figure-{index}"></div>'
            f'<p class="caption">{escape(caption)}</p>'
            for index, (heading, _, caption) in enumerate(sections)
        ),
        plotly=PLOTLY.read_text(encoding="utf-8"),
        figures=data.replace("<", "\\u003c"),
    )
