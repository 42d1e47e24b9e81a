"""NumPy files. Nothing is unpickled."""

import tokenize
import zipfile
import zlib
from typing import IO

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import COPY_AGAIN, UNNAMED, Log, NotALog, counted_steps
from critlab.importers.paths import names_another_quantity
from critlab.schemas.outside import ImportOptions
from critlab.series import RETURN

PICKLED = "It is pickled, and loading a pickle can run any code.", "Save plain arrays, or a CSV."
_EVALUATED = {"results": RETURN, "ep_lengths": "eval/length", "successes": "eval/success_rate"}


def _arrays(file: IO[bytes], names: tuple[str, ...] = ()) -> dict[str, NDArray[np.float64]]:
    """Those of the named arrays that an .npz has; or, with no names, an .npy's one."""
    try:
        loaded = np.load(file, allow_pickle=False)
        if names:
            size = sum(member.file_size for member in loaded.zip.infolist())
            limits.check(size, limits.UPLOAD_BYTES, "unpacked bytes", "Import fewer at a time.")
        found = {name: loaded[name] for name in names if name in loaded} if names else {"": loaded}
    except InvalidInput:
        raise
    except (
        ValueError,
        EOFError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
        tokenize.TokenError,
    ) as error:
        if "allow_pickle" in str(error):
            raise NotALog(*PICKLED) from None
        raise InvalidInput(f"It is cut off or damaged ({error}).", COPY_AGAIN) from None
    if any(array.dtype.kind not in "fiub" for array in found.values()):
        raise NotALog("It holds something other than numbers.")
    return {name: array.astype(np.float64) for name, array in found.items()}


def read_npy(name: str, file: IO[bytes], options: ImportOptions) -> list[Log]:
    values = np.atleast_1d(_arrays(file)[""].squeeze())
    if values.ndim != 1:
        cause = f"Its shape is {values.shape}, which does not say what is a seed and what a step."
        raise NotALog(cause, "Save one curve per file.")
    if names_another_quantity(name):
        raise NotALog("By its name, it holds no returns.", "If it does, rename it.")
    log = Log(name, "curve", step_column="--step-interval")
    log.add(UNNAMED, counted_steps(len(values), options), values)
    return [log]


@np.errstate(all="ignore")
def read_evaluations(name: str, file: IO[bytes]) -> list[Log]:
    arrays = _arrays(file, ("timesteps", *_EVALUATED))
    steps = arrays.pop("timesteps", None)
    if steps is None or "results" not in arrays:
        cause = "It is an archive, but no evaluations.npz: that holds `timesteps` and `results`."
        raise NotALog(cause, "Unpack a zip, or save a spreadsheet as CSV.")
    log = Log(name, "evaluations", step_column="timesteps")
    for key, array in arrays.items():
        if steps.ndim == 1 and array.shape[:1] == steps.shape and array.size:
            log.add(_EVALUATED[key], steps, array.reshape(len(steps), -1).mean(1))
        elif key == "results":
            raise InvalidInput("Its `results` do not match its `timesteps`.")
        else:
            log.notices.append(f"Its `{key}` do not match its `timesteps`, and are skipped.")
    return [log]
