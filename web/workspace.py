"""What the dashboard's workspace is sent: its outline, and then each panel that is in view."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from critlab.comparison.view import View
from critlab.reports.plotly import figures
from critlab.web.page import head, lenient

_MEDIA = re.compile(r"media/(.+)/(\d+)\.(png|jpe?g|gif|webp|mp4|webm)")
_MEDIA_BYTES = 50_000_000  # a larger file is left to the run's own list of files
_VIDEOS = ("mp4", "webm")


class _Frame(NamedTuple):
    step: int
    path: str
    is_video: bool


def outline(asked: View) -> dict[str, Any]:
    """It reads no point, so it is as quick for a study with thousands of metrics."""
    view, dropped = lenient(asked)
    return head(view, dropped) | {
        "metrics": view.logged,
        "first": view.metric,
        "shown_envs": len(view.shown_envs),
        "seeds": [
            {"id": run.id, "env": run.env, "seed": run.seed}
            for group in view.groups
            if group.label == view.options.seeds_of
            for run in group.runs
        ],
    }


def panel(asked: View) -> dict[str, Any]:
    view, _ = lenient(asked)
    curves = view.plotted_curves()
    return {"figure": figures.curves(view, curves, compact=True), "notes": curves.notes}


def media(asked: View) -> list[dict[str, Any]]:
    """For each logged name, the frames of every group's first seed that has any."""
    view, _ = lenient(asked)
    files = view.source.files([run.id for group in view.groups for run in group.runs], "media/")
    found = defaultdict(list)
    for group in view.groups:
        shown: set[str] = set()
        for run in group.runs:
            frames = defaultdict(list)
            for path, size in files.get(run.id, ()):
                named = _MEDIA.fullmatch(path)
                if named and named[1] not in shown and size <= _MEDIA_BYTES:
                    frames[named[1]].append(_Frame(int(named[2]), path, named[3] in _VIDEOS))
            shown |= frames.keys()
            for name, each in frames.items():
                whose = {"id": run.id, "env": run.env, "seed": run.seed, "label": group.label}
                found[name].append(whose | {"frames": [frame._asdict() for frame in sorted(each)]})
    return [{"name": name, "runs": found[name]} for name in sorted(found)]
