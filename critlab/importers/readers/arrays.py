"""NumPy files. Nothing is unpickled."""

import contextlib
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.account import listing
from critlab.importers.log import COPY_AGAIN, COUNTED, FEWER, UNNAMED, Log, NotALog, counted_steps
from critlab.importers.mapping import OF_RETURNS, AppliedMapping
from critlab.importers.paths import names_another_quantity
from critlab.importers.tables.columns import CELLS_PER_BLOCK, Table
from critlab.importers.tables.step_names import steps_among
from critlab.series import RETURN

PICKLED = "It is pickled, and loading a pickle can run any code.", "Save plain arrays, or a CSV."

_EVALUATED = {"results": RETURN, "ep_lengths": "eval/length", "successes": "eval/success_rate"}
_DAMAGED = (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error, tokenize.TokenError)

Arrays = dict[str, NDArray[np.float64]]


def read_npy(name: str, file: IO[bytes], mapping: AppliedMapping) -> list[Log]:
    with _loading():  # the header alone shows that a replay buffer is no curve
        old = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape = tuple(length for length in read(file)[0] if length != 1)
    if len(shape) > 1:
        cause = f"Its shape is {shape}, which does not say what is a seed and what a step."
        raise NotALog(cause, "Save one curve per file, or give it to `client.import_frame`.")
    if names_another_quantity(name):
        raise NotALog("By its name, it holds no returns.", "If it does, rename it.")
    limits.check(max(shape, default=1), limits.POINTS_PER_IMPORT, "points", FEWER)
    file.seek(0)
    with _loading():
        values = _numbers(np.load(file, allow_pickle=False)).reshape(-1)
    log = Log(name, "curve", mapping, COUNTED)
    log.add(UNNAMED, counted_steps(len(values), mapping), values)
    return [log]


def read_npz(name: str, file: IO[bytes], mapping: AppliedMapping) -> Table | list[Log]:
    with _loading():
        loaded = np.load(file, allow_pickle=False)
        members = loaded.zip.infolist()
        names = [m.filename[:-4] for m in members if m.filename.endswith(".npy")]
        if not names:
            cause = "It is an archive, but holds no arrays."
            raise NotALog(cause, "Name a zip of logs *.zip, or save a spreadsheet as CSV.")
        if not (steps_among(names, mapping) or mapping.named_among(names, OF_RETURNS)):
            cause = f"It is no evaluations.npz, and none of {listing(names)} is named as a step."
            raise NotALog(cause, "Name its steps with --step-column.")
        size = sum(member.file_size for member in members)
        limits.check(size, limits.UPLOAD_BYTES, "unpacked bytes", FEWER)
        if {*names} >= {"timesteps", "results"}:
            return [_evaluations(name, loaded, names, mapping)]
        return _table(name, {each: _numbers(loaded[each]) for each in names}, mapping)


@np.errstate(all="ignore")
def _evaluations(name: str, loaded: Any, names: list[str], mapping: AppliedMapping) -> Log:
    """Stable-Baselines3's, with a row of episodes for each evaluation."""
    log = Log(name, "evaluations", mapping, "timesteps")
    steps = _numbers(loaded["timesteps"])
    log.account.read(name, "timesteps", "step", steps.size)
    for key in names:
        if key in _EVALUATED:
            array = _numbers(loaded[key])
            if steps.ndim == 1 and array.shape[:1] == steps.shape and array.size:
                log.add(_EVALUATED[key], steps, array.reshape(len(steps), -1).mean(1))
                log.columns[_EVALUATED[key]] = key
            elif key == "results":
                raise InvalidInput("Its `results` do not match its `timesteps`.")
            else:
                log.skip(key, "It does not match the `timesteps`.", array.size)
        elif key != "timesteps":
            log.skip(key, "Stable-Baselines3 writes no such array.")
    return log


def _table(name: str, arrays: Arrays, mapping: AppliedMapping) -> Table:
    table = Table(name, mapping)
    leading = [*steps_among(arrays, mapping), *mapping.named_among(arrays, OF_RETURNS)]
    rows = max(len(np.atleast_1d(arrays[key])) for key in leading)
    limits.check(rows, limits.POINTS_PER_IMPORT, "rows", FEWER)
    columns = {}
    for key, array in arrays.items():
        if array.size == rows and array.squeeze().ndim <= 1:
            columns[key] = array.reshape(-1)
        elif array.size == 1:
            columns[key] = np.broadcast_to(array.reshape(1), rows)
            table.constants.add(key)
        else:
            why = f"Its shape is {array.shape}, and not one value for each step."
            table.account.skip_aloud(name, key, why, array.size)
    for start in range(0, rows, CELLS_PER_BLOCK):
        end = min(start + CELLS_PER_BLOCK, rows)
        cells = {key: map(repr, array[start:end].tolist()) for key, array in columns.items()}
        table.append(range(start + 1, end + 1), cells)
    return table


def _numbers(array: NDArray[Any]) -> NDArray[np.float64]:
    if array.dtype.kind not in "fiub":
        raise NotALog("It holds something other than numbers.")
    return array.astype(np.float64)


@contextlib.contextmanager
def _loading() -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except (*_DAMAGED, NotImplementedError, RuntimeError) as error:
        if "allow_pickle" in str(error):
            raise NotALog(*PICKLED) from None
        raise InvalidInput(f"It is cut off or damaged ({error}).", COPY_AGAIN) from None
