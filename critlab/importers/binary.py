"""NumPy files and TensorBoard event files. Nothing is unpickled."""

import io
import tempfile
import tokenize
import zipfile
import zlib
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import Log, counted_steps
from critlab.schemas.outside import ImportOptions
from critlab.series import RETURN

PICKLED = "It is pickled, and loading a pickle can run any code.", "Save plain arrays, or a CSV."
_COPY_AGAIN = "Copy it again, once its writer has finished."


def _arrays(data: bytes, names: tuple[str, ...] = ()) -> dict[str, NDArray[np.float64]]:
    """Those of the named arrays that an .npz has; or, with no names, an .npy's one."""
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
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
            raise InvalidInput(*PICKLED) from None
        raise InvalidInput(f"It is cut off or damaged ({error}).", _COPY_AGAIN) from None
    if any(array.dtype.kind not in "fiu" for array in found.values()):
        raise InvalidInput("It holds something other than numbers.")
    return {name: array.astype(np.float64) for name, array in found.items()}


def read_npy(data: bytes, options: ImportOptions) -> list[Log]:
    values = np.atleast_1d(_arrays(data)[""].squeeze())
    if values.ndim != 1:
        cause = f"Its shape is {values.shape}, which does not say what is a seed and what a step."
        raise InvalidInput(cause, "Save one curve per file.")
    log = Log("curve")
    log.add(RETURN, counted_steps(len(values), options), values)
    return [log]


@np.errstate(all="ignore")
def read_evaluations(data: bytes) -> list[Log]:
    arrays = _arrays(data, ("timesteps", "results", "ep_lengths"))
    steps = arrays.pop("timesteps", None)
    if steps is None or "results" not in arrays:
        cause = "It is an archive, but no evaluations.npz: that holds `timesteps` and `results`."
        raise InvalidInput(cause, "Unpack a zip, or save a spreadsheet as CSV.")
    log = Log("evaluations")
    for key, array in arrays.items():
        if steps.ndim != 1 or array.shape[:1] != steps.shape or not array.size:
            raise InvalidInput(f"Its `{key}` do not match its `timesteps`.")
        name = RETURN if key == "results" else "eval/length"
        log.add(name, steps, array.reshape(len(steps), -1).mean(1))
    return [log]


def read_events(data: bytes, options: ImportOptions) -> list[Log]:
    from tensorboard.util.tensor_util import make_ndarray

    points = defaultdict(list)
    scalar_tags = set()
    for event in _events(data):
        for value in event.summary.value:
            if value.metadata.plugin_data.plugin_name == "scalars":  # said only at a tag's first
                scalar_tags.add(value.tag)
            if value.HasField("simple_value"):
                points[value.tag].append((event.step, value.simple_value))
            elif value.tag in scalar_tags:
                points[value.tag].append((event.step, make_ndarray(value.tensor).item()))
    log = Log("events")
    for tag, pairs in points.items():
        log.add(tag, *np.array(pairs).T)
    if log.metrics:
        log.name_returns(options)
    return [log]


def _events(data: bytes) -> list[Any]:
    # TensorBoard's EventFileLoader takes a cut-off file for one that is still being written.
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.tensorflow_stub import errors, pywrap_tensorflow

    events: list[Any] = []
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        reader = pywrap_tensorflow.PyRecordReader_New(file.name)
        while True:
            try:
                reader.GetNext()
            except errors.OutOfRangeError:
                return events
            except errors.DataLossError:
                cause = f"It is cut off or damaged after {len(events):,} records."
                raise InvalidInput(cause, _COPY_AGAIN) from None
            events.append(Event.FromString(reader.record()))
