"""Which seed a file is of, where one process trains several."""

from collections.abc import Collection
from pathlib import PurePosixPath

from critlab.importers.paths import number_in, seed_in


def seed_of(path: str, seeds: Collection[int]) -> int | None:
    """As in runs/seed_3/, s3.csv or runs/3/. A name that says "seed" wins over a bare number."""
    file = PurePosixPath(path)
    named = (seed_in(name) for name in reversed([*file.parent.parts, file.stem]))
    numbered = (number_in(name) for name in reversed(file.parent.parts))
    if (seed := next((each for each in named if each in seeds), None)) is not None:
        return seed
    return next((each for each in numbered if each in seeds), None)
