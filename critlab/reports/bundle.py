"""Writes a bundle: one zip that holds a study, for a paper's supplement."""

import contextlib
import functools
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, get_args

import orjson

from critlab.code.publishing import Withheld
from critlab.comparison.view import View
from critlab.errors import InvalidInput
from critlab.importers.bundle import MANIFEST, SPECS, code_path, points_path
from critlab.reports import exports, latex, rerun
from critlab.reports.exports import Export, FigureName, Layout
from critlab.reports.paragraph import paragraph, versions
from critlab.reports.tables import escaped
from critlab.schemas.bundle import Manifest
from critlab.schemas.common import ACTIVE

_README = """# {name}

## Methods

{paragraph}

## Results

{results}{history}
## Figures

{figures}

## Files

The figures and tables show the view described above. The data is always that of the whole study,
since its verdicts are corrected for all of its comparisons.{unfinished}

| file | holds |
| --- | --- |
| `table.tex`, `table.csv` | the scores |
| `bundle.json` | the objective, every run with its settings and versions, and the history |
| `points/RUN.json` | every point of a run, by metric; a value that is not finite is null |
| `specs/` | what trains the study again, unless its runs were trained outside critlab |
| `code/HASH.zip` | the code of the authors' own methods, if there are any |
| `requirements/` | the packages of each method that has an environment of its own |
{withheld}
With critlab {version} or later:

```sh
critlab import BUNDLE.zip    # the same scores and verdicts, with no training
critlab submit BUNDLE.zip    # trains it again, and runs its code
```

Trained with: {versions}.
"""


def export(view: View, manifest: Manifest, code: Callable[[str], bytes], layout: Layout) -> Export:
    """`code` gives a snapshot's zip. The file is whole before its first byte is sent."""
    with contextlib.ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in _members(view, manifest, code, layout):
                archive.writestr(path, content)
        on_failure.pop_all()
    return Export(_streamed(file), ".zip", "application/zip")


def _streamed(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(functools.partial(file.read, 2**20), b"")


def _members(
    view: View, manifest: Manifest, code: Callable[[str], bytes], layout: Layout
) -> Iterator[tuple[str, str | bytes]]:
    for each in manifest.code:
        try:
            yield code_path(each), code(each)
        except Withheld as error:
            manifest.withheld[each] = str(error)
    captions = []
    for name in get_args(FigureName):
        try:
            pdf, caption = exports.figure(view, "pdf", layout._replace(figure=name))
        except InvalidInput as error:  # it is empty, or too large
            captions.append(f"- There is no figure of the {name}. {escaped(str(error))}")
        else:
            captions.append(f"- `figures/{name}.pdf`: {escaped(caption)}")
            yield f"figures/{name}.pdf", pdf
    yield "README.md", _readme(view, manifest, captions)
    yield "table.tex", latex.wide_table(view)
    yield "table.csv", exports.table_csv(view)
    yield MANIFEST, manifest.model_dump_json(indent=1)
    specs = rerun.specs(manifest)
    for number, spec in enumerate(specs, 1):
        part = f"-{number:0{len(str(len(specs)))}}" * (len(specs) > 1)
        yield f"{SPECS}study{part}.yaml", rerun.as_yaml(spec)
    for arm, packages in {run.arm: run.provenance.get("packages") for run in manifest.runs}.items():
        if isinstance(packages, list):
            yield f"requirements/{arm}.txt", "".join(f"{each}\n" for each in packages)
    for run in manifest.runs:
        points = view.source.points_of_run(run.id, []).items()
        data = {name: series._asdict() for name, series in points}
        yield points_path(run.id), orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY)


def _readme(view: View, manifest: Manifest, captions: list[str]) -> str:
    active = sum(run.status in ACTIVE for run in manifest.runs)
    unfinished = f" {active} runs had not ended: an import takes them as cancelled."
    packages = [f"{name} {' and '.join(each)}" for name, each in versions(manifest).items()]
    history = [f"- {event.at:%Y-%m-%d}: {escaped(event.text)}\n" for event in manifest.history]
    return _README.format(
        name=escaped(manifest.name),
        paragraph=escaped(paragraph(view, view.summary(), manifest)),
        history="\n## History\n\n" * bool(history) + "".join(history),
        withheld="".join(f"\nLeft out: {escaped(why)}\n" for why in manifest.withheld.values()),
        results=exports.markdown(view),
        figures="\n".join(captions),
        unfinished=unfinished * (active > 0),
        version=escaped(manifest.version),
        versions=escaped(", ".join(packages)) or "packages that critlab does not know",
    )
