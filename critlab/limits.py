"""Upper bounds on input, set well above real use."""

from __future__ import annotations

from critlab.errors import InvalidInput

BODY_BYTES = 32 * 2**20
UPLOAD_BYTES = 256 * 2**20
SPEC_FILE_BYTES = 2**20
RUNS_PER_STUDY = 10_000
TRIALS = 500
LOOKS = 50
LAYER_WIDTH = 4096
LAYERS = 8
BATCH_SIZE = 16_384
BUFFER_BYTES = 32 * 2**30
STEPS = 10**12
POINTS_PER_REQUEST = 1_000_000
POINTS_PER_IMPORT = 10_000_000
SERIES_PER_IMPORT = 1_000_000
FILES_PER_IMPORT = 50_000
METRICS_PER_RUN = 2500
NAME_LENGTH = 200
NOTES_LENGTH = 20_000
TAGS = 50
PRIORITY = 1000
COMMAND_LENGTH = 10_000
CONFIG_BYTES = 20_000
CODE_BYTES = 64 * 2**20
CODE_FILES = 10_000
KEPT_BYTES = 10 * 2**30
KEPT_FILES = 10_000
PATH_BYTES = 1024
BUNDLE_BYTES = 2**30
BUNDLE_FILE_BYTES = 80 * 2**20


def check(amount: int, limit: int, what: str, fix: str, field: str | None = None) -> None:
    if amount > limit:
        raise InvalidInput(f"{amount:,} {what} is past the limit of {limit:,}.", fix, field=field)


def check_metric_names(count: int) -> None:
    fix = "Put what varies in the step or the value, not in the name."
    check(count, METRICS_PER_RUN, "metric names in a run", fix)
