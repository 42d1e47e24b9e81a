"""A figure of a fixed width in inches: panels, then one legend, then the caption."""

import base64
import contextlib
import functools
import io
import re
import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib as mpl
from fontTools import subset, ttLib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.layout_engine import ConstrainedLayoutEngine

from critlab.errors import InvalidInput

TEXT, SMALL = 8, 7  # points
LINE = 1.25 * SMALL / 72  # inches, of a line of small text
DOTS_PER_INCH = 300
TALLEST = 40  # inches
_MARGIN, _HANDLE = 0.04, 0.52  # inches: around the figure; a legend's sample of a line, with gaps
_BETWEEN_PARTS = re.compile(r"( +)|(?<=[a-z])(?=[A-Z])|(?<=[/_:])")
_FONT = f"{mpl.get_data_path()}/fonts/ttf/DejaVuSans.ttf"
_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": TEXT,
    "text.parse_math": False,  # a method may be called $x_1$
    "text.hinting": "no_hinting",  # so that text is as wide in every format
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "critlab",
    "axes.titlesize": TEXT,
    "axes.titlepad": 3,
    "axes.labelsize": SMALL,
    "axes.labelpad": 2,
    "axes.linewidth": 0.5,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.9",
    "grid.linewidth": 0.4,
    "legend.fontsize": SMALL,
    "lines.linewidth": 1.0,
    "lines.scale_dashes": False,
    **{
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in (
            ("labelsize", SMALL),
            ("major.size", 2),
            ("major.pad", 2),
            ("major.width", 0.5),
            ("minor.size", 0),
        )
    },
}
_drawing = threading.Lock()  # Matplotlib's settings and fonts are shared by all threads


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Whatever the server's own matplotlibrc says."""
    with _drawing, mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        yield


@functools.cache
def _advance(character: str) -> float | None:
    """In ems. None if the font lacks it."""
    font = get_font(_FONT)
    if not font.get_char_index(ord(character)):
        return None
    font.set_size(72, 72)
    return float(
        font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16 / 72
    )


def printable(text: str) -> str:
    """A letter that the font lacks becomes its code point, so that two names stay apart."""
    return "".join(c if _advance(c) is not None else f"(U+{ord(c):04X})" for c in text)


def inches(text: str, size: int = SMALL) -> float:
    """Of its longest line."""
    return max(sum(_advance(c) or 0 for c in line) for line in text.split("\n")) * size / 72


def wrapped(text: str, width: float, size: int = SMALL) -> str:
    """A name too wide for a line breaks between its parts, as InvertedDouble|Pendulum-v5."""
    text = printable(text)
    letters = int(len(text) * width / (inches(text, size) or 1)) + 1
    wrapper = textwrap.TextWrapper(letters, break_on_hyphens=False)
    if inches(text.replace(" ", "\n"), size) > width:
        wrapper.wordsep_simple_re = _BETWEEN_PARTS
    while inches(lines := wrapper.fill(text), size) > width and wrapper.width > 1:
        wrapper.width -= 1
    return lines


def lines_in(text: str) -> int:
    return text.count("\n") + 1


def short_number(value: float, _: object = None) -> str:
    """0.2M, not 200000 or an offset in the corner."""
    for size, suffix in ((1e12, ""), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            text = f"{value / size:.6g}{suffix}" if suffix else f"{value:.3g}"
            return text.replace("-", "−")
    return f"{value:.6g}".replace("-", "−")


class Sheet:
    """It grows as tall as its legend and caption need, so neither ever covers a panel."""

    def __init__(self, width: float) -> None:
        self.width, self.figure = width, Figure()
        self.caption = ""
        self.legend: Mapping[str, Artist] = {}
        self._panel_height = 0.0

    def panels(
        self, count: int, columns: int, heights: Sequence[float], **shared: Any
    ) -> list[Axes]:
        """`heights` has each row's, in inches, with its titles and ticks."""
        self._panel_height = sum(heights)
        self._check(self._panel_height)
        grid = self.figure.subplots(
            len(heights), columns, squeeze=False, height_ratios=heights, **shared
        )
        for spare in grid.flat[count:]:
            spare.remove()
        return list(grid.flat[:count])

    def saved(self, format: str, with_caption: bool) -> bytes:
        """The caption is in the file's metadata too."""
        inner, figure = self.width - 2 * _MARGIN, self.figure
        caption = wrapped(self.caption, inner) if with_caption else ""
        caption_height = lines_in(caption) * LINE + 2 * _MARGIN if caption else 0
        labels = [wrapped(label, inner - _HANDLE) for label in self.legend]
        columns = int(inner / (max(map(inches, labels), default=0) + _HANDLE)) or 1
        legend = figure.legend(
            list(self.legend.values()),
            labels,
            ncols=-(-len(labels) // -(-len(labels) // columns)) if labels else 1,
            loc="lower center",
            frameon=False,
            handlelength=3.2,
            handletextpad=0.5,
            columnspacing=1.2,
            labelspacing=0.3,
            borderpad=0.3,
            borderaxespad=0,
        )
        below = caption_height + (legend.get_window_extent().height / figure.dpi if labels else 0)
        height = self._panel_height + below
        self._check(height)
        figure.set_size_inches(self.width, height)
        legend.set_bbox_to_anchor((0.5, caption_height / height))
        figure.text(
            _MARGIN / self.width,
            _MARGIN / height,
            caption,
            size=SMALL,
            va="bottom",
            linespacing=1.25,
        )
        area = (0, below / height, 1, 1 - below / height)
        figure.set_layout_engine(
            ConstrainedLayoutEngine(rect=area, h_pad=_MARGIN, w_pad=_MARGIN, hspace=0, wspace=0.03)
        )
        metadata: dict[str, dict[str, Any]] = {
            "pdf": {"Subject": self.caption, "CreationDate": None},
            "svg": {"Description": self.caption, "Date": None},
            "png": {"Description": self.caption},
        }
        with io.BytesIO() as file:
            figure.savefig(file, format=format, dpi=DOTS_PER_INCH, metadata=metadata[format])
            return _with_font(file.getvalue()) if format == "svg" else file.getvalue()

    def _check(self, height: float) -> None:
        if height > TALLEST:
            cause = f"The figure would be {height:.0f} inches tall, past the limit of {TALLEST}."
            raise InvalidInput(cause, "Choose fewer tasks with `env`, or methods with `method`.")


def _with_font(svg: bytes) -> bytes:
    """Matplotlib either outlines an SVG's text or leaves out its font. This keeps both."""
    options = subset.Options(drop_tables=["FFTM", "MATH", "GSUB"], hinting=False)
    with ttLib.TTFont(_FONT, recalcTimestamp=False) as font, io.BytesIO() as file:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text="".join(set(svg.decode())))
        subsetter.subset(font)
        font.save(file)
        data = base64.b64encode(file.getvalue())
    face = b"@font-face{font-family:'DejaVu Sans';src:url(data:font/ttf;base64,%s)}" % data
    return svg.replace(b"</style>", face + b"</style>", 1)
