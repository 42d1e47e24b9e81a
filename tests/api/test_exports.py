"""Figures and tables for a paper. They are checked as pdfLaTeX and Poppler read them."""

import csv
import io
import itertools
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from critlab.errors import InvalidInput
from critlab.reports import exports
from critlab.reports.exports import Layout
from critlab.reports.plotly import figures
from critlab.series import Series
from tests.analysis.studies import Study
from tests.helpers import AWKWARD, add_group, need_program

EIGHT = [algo + kind for algo in ("TD3", "SAC") for kind in ("", "-MC", "+updates", "+params")]
TASKS = ["HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5"]
NAMES = [*AWKWARD, "Y & Z", "$x_1$", "_a --b", "</script>é ü ő ą 日本 Я \\ ~ ^ | *"]
FIGURES = ["curves", "boxes", "verdicts", "aggregate"]


def study_of(methods, envs, top=-12_000, seeds=3):
    """Each method is better than the one before it."""
    study, rng = Study(), np.random.default_rng(0)
    for env, (rank, method) in itertools.product(envs, enumerate(methods)):
        rise = np.linspace(0, abs(top) * (1 + rank) / 40, 11)
        curves = (top + rise + rng.normal(0, abs(top) / 1000, 11) for _ in range(seeds))
        study.add(method, *(Series.of(np.arange(11) * 10**5, each) for each in curves), env=env)
    study.points_of_run = lambda run, names: {"eval/return": study.curves[run]}
    return study


def exported(view, format, *layout):
    content = list(exports.export(view, format, Layout(*layout)).content)
    return content[0][:0].join(content)


def tool(*command, folder):
    program = need_program(command[0])
    done = subprocess.run(
        [program, *command[1:]], cwd=folder, capture_output=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def texts_of(svg):
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.mark.parametrize("figure", FIGURES)
@pytest.mark.parametrize(("groups", "inches"), [(2, 3.25), (21, 6.75)])
def test_every_label_of_a_figure_can_be_read_in_print(figure, groups, inches, tmp_path):
    labels = [f"TD3 actor_lr={rate}e-05" for rate in range(10, 10 + groups)]
    view = study_of(labels, TASKS[:2], seeds=2).view(baseline=labels[0])
    (tmp_path / "f.pdf").write_bytes(exported(view, "pdf", figure, inches, False))
    fonts = tool("pdffonts", "f.pdf", folder=tmp_path).splitlines()[2:]
    assert {bool(re.search(r"TrueType +\S+ +yes", font)) for font in fonts} == {True}
    page = ElementTree.fromstring(tool("pdftotext", "-bbox", "f.pdf", "-", folder=tmp_path))
    width, height = map(float, page.find(".//{*}page").attrib.values())
    words = page.findall(".//{*}word")
    assert width == 72 * inches
    assert {label.split()[1] for label in labels} <= {word.text for word in words}
    left, top, right, bottom = np.array([[*map(float, w.attrib.values())] for w in words]).T
    assert min(left.min(), top.min(), width - right.max(), height - bottom.max()) >= 0
    assert np.maximum(bottom - top, right - left).min() >= 7  # points
    meet = (left[:, None] < right - 1) & (top[:, None] < bottom - 1)
    assert np.array_equal(meet & meet.T, np.eye(len(words)))


def test_a_figure_has_the_series_of_the_page(monkeypatch):
    from matplotlib.figure import Figure

    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))
    view = study_of(EIGHT[:2], TASKS[:1]).view(smoothing="ema", band="ci")
    exported(view, "png")
    (panel,), (mean, band, *_) = drawn[0].axes, figures.curves(view, view.plotted_curves())["data"]
    assert np.array_equal(panel.lines[0].get_ydata(), mean["y"])
    assert set(panel.collections[0].get_paths()[0].vertices[:, 1]) == set(band["y"])


def test_names_stay_text_in_a_figure():
    view = study_of(NAMES, ["$t_1$ & u"]).view(baseline="=1+1")
    for figure in FIGURES:
        svg = exported(view, "svg", figure)
        text = " ".join(texts_of(svg))
        assert [name for name in [*NAMES[:-1], "$t_1$ & u"] if name not in text] == []
        assert "(U+65E5)(U+672C) Я" in text
    assert b"@font-face" in svg


def test_a_name_too_wide_for_its_panel_breaks_between_its_parts():
    view = study_of(["TD3", "TD3-MC"], ["InvertedDoublePendulum-v5", "B", "C", "D"]).view()
    assert {"InvertedDouble", "Pendulum-v5"} <= set(texts_of(exported(view, "svg", "verdicts")))


def test_every_export_shows_the_chosen_view_and_says_which():
    chosen = {"env": TASKS[1], "hide": "SAC\nTD3+params", "baseline": "TD3-MC", "band": "ci"}
    view = study_of(EIGHT[:5], TASKS[:2]).view(**chosen, smoothing="window", window=3)
    texts = {figure: " ".join(texts_of(exported(view, "svg", figure))) for figure in FIGURES}
    for format in ("html", "markdown", "csv", "latex", "latex-wide", "points"):
        texts[format] = re.sub(
            "<script>.*?</script>|base64,[^>]*", "", exported(view, format), count=2, flags=re.S
        )
    for name, text in texts.items():
        assert [each for each in ("SAC", "TD3+params", TASKS[0]) if each in text] == [], name
        assert "eval/return" in text
        said = "Showing 1 of 2 tasks: Hopper-v5. Showing 3 of 5 methods: TD3, TD3-MC, TD3+updates."
        assert said in text or name == "points", name
    for name in ("curves", "html"):
        assert "95% confidence interval. Smoothed by a moving window of 3 points" in texts[name]
    for name in ("verdicts", "html", "markdown"):
        assert "against the baseline TD3-MC. They are corrected for all" in texts[name]
    assert len(list(csv.DictReader(io.StringIO(texts["points"])))) == 3 * 3 * 11


def test_what_cannot_be_drawn_is_refused_with_the_reason():
    study = study_of(["A", "B"], "T")
    with pytest.raises(InvalidInput, match="Choose one, to see differences"):
        exported(study.view(), "pdf", "verdicts")
    with pytest.raises(InvalidInput, match="did not log time/seconds"):
        exported(study.view(x="time"), "pdf")
    with pytest.raises(InvalidInput, match="Choose fewer tasks"):
        exported(study_of(["A"], map(str, range(60)), seeds=1).view(), "png", "curves", 3.25)


def test_tables_compile_in_article_and_fit_its_page(tmp_path):
    paper, awkward = study_of(EIGHT, TASKS), study_of(NAMES, ["Y & Z_$", "InvertedDouble" * 4])
    awkward.add("=1+1", Series.of([0], [0.0]), env="Y & Z_$", first_seed=9)
    long = [f"TD3-MC actor_lr=0.000{rate} meta_lr=0.0001 code={'3f2a' * 9}" for rate in range(21)]
    tables = [exported(paper.view(), "latex-wide")]
    tables += [
        exported(study.view(), "latex-wide") for study in (awkward, study_of(long, "ABCDEFG"))
    ]
    tables += [exported(study.view(), "latex") for study in (paper, awkward)]
    body = r"\clearpage ".join(tables)
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    log = tool("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex", folder=tmp_path)
    assert re.findall("Overfull.*|Float too large.*", log) == []
    text = tool("pdftotext", "t.pdf", "-", folder=tmp_path)
    assert [
        each for each in ("Y & Z", "=1+1", "--b", "β<b>1</b>", "−11,") if each not in text
    ] == []
    assert all("eval/return" in table and not re.search(r"[ {]-\d", table) for table in tables)


def bold(view):
    rows = re.findall(r"^(\S+) & (.*) \\\\$", exported(view, "latex-wide"), re.M)
    return [name for name, cell in rows if r"\textbf" in cell]


def test_bold_is_the_best_and_those_not_told_apart_from_it():
    study = Study()
    for method, level in {"Low": 0, "Near": 99.5, "Best": 100, "Far": 90}.items():
        study.add(method, *(Series.of([0, 1], [0, level + noise]) for noise in (-1, 0, 1)))
    assert bold(study.view()) == ["Near", "Best"]
    assert bold(study.view(hide="Best\nNear")) == ["Far"]
    study.add("Best", Series.of([0], [-500.0]), first_seed=3, status="failed")
    assert bold(study.view()) == ["Near", "Best"]  # Near is now first, and Best is not below it


def test_cells_share_a_note_and_the_caption_says_where_unequal_lengths_are_tested():
    study = Study()
    study.add("Short", *(Series.of([0, 1], [0, peak]) for peak in (1, 2)))
    study.add("Lone", Series.of([0, 1], [0, 1]))
    assert "shorter" not in exported(study.view(), "latex-wide")
    study.add("Long", *(Series.of([0, 1, 2], [0, 1, peak]) for peak in (1, 2)))
    table = exported(study.view(), "latex-wide")
    assert re.findall(r"\^\{(.*?)\}", table) == ["[1]", "[1,2]", "[3]"]
    assert table.count("Scored to step 1.") == 1
    assert "tested at the shorter of their lengths" in table


def test_the_papers_table_is_one_block_of_eight_rows():
    table = exported(study_of(EIGHT, TASKS, top=9000).view(), "latex-wide")
    assert (table.count(r"\toprule"), table.count(r"\\" + "\n")) == (1, 9)


def test_the_route_gives_each_format_with_its_type_and_name(api):
    add_group(api, "s", "m", [1, 2])
    for format, start in {"pdf": b"%PDF", "png": b"\x89PNG", "svg": b"<?xml"}.items():
        reply = api.get(f"studies/s/export?format={format}&figure=boxes&width=3,5")
        assert (reply.content.startswith(start), format in reply.headers["content-type"]) == (1, 1)
        assert reply.headers["content-disposition"].endswith(f"s-boxes.{format}")
    assert "column, page" in api.get("studies/s/export?format=pdf&width=nan").json()["message"]


def test_the_api_loads_no_slow_library_until_it_is_needed():
    code = "import sys, critlab.api.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "fastapi" in loaded
    assert not {"matplotlib", "scipy.special", "alembic", "celery", "optuna"} & set(loaded)
