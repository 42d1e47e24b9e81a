"""One HTML file that holds a whole comparison, and needs no network."""

from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files

import orjson

from critlab.schemas.comparisons import Summary
from critlab.web import tables
from critlab.web.panels import Figure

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
<ul>{sentences}</ul>
{sections}
<script>{plotly}</script>
<script>
{figures}.forEach((figure, index) => Plotly.newPlot("figure-" + index,
  {{...figure, config: {{responsive: true, displaylogo: false, showSendToCloud: false}}}}));
</script>
</html>
"""


def report(title: str, summary: Summary, figures: Mapping[str, Figure]) -> str:
    def each(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    drawn = {heading: figure for heading, figure in figures.items() if figure["data"]}
    rows = [each("th", tables.HEAD), *(each("td", row) for row in tables.cells(summary))]
    data = orjson.dumps(list(drawn.values()), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return _PAGE.format(
        title=escape(title),
        metric=escape(summary.metric),
        score="each seed's peak" if summary.score == "mean_of_max" else "each seed's final mean",
        table="".join(f"<tr>{row}</tr>" for row in rows),
        sentences=each("li", tables.sentences(summary)),
        sections="".join(
            f'{each("h2", [h])}<div id="figure-{i}"></div>' for i, h in enumerate(drawn)
        ),
        plotly=PLOTLY.read_text(encoding="utf-8"),
        figures=data.replace("<", "\\u003c"),
    )
