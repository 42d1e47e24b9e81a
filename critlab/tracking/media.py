"""Images and videos that a script logs. Each is encoded at once, since its array may be reused."""

from __future__ import annotations

import io
import os
import re
from pathlib import Path
from typing import Any

from critlab.tracking import encoding

_CHANNELS = (1, 3, 4)


class Media:
    """One that cannot be encoded holds the reason, which `log` then gives as a warning."""

    suffixes: tuple[str, ...] = ()

    def __init__(self, data: Any) -> None:
        self.content, self.suffix, self.problem = b"", "", ""
        try:
            is_path = isinstance(data, (str, os.PathLike))
            self.content, self.suffix = self._read(Path(data)) if is_path else self._encode(data)
        except (OSError, ImportError, TypeError, ValueError) as error:
            self.problem = str(error)

    def path(self, name: str, step: int) -> str:
        """Where it lies among its run's files."""
        parts = (re.sub(r"[^\w .=+-]", "_", part).strip(". ")[:60] for part in name.split("/"))
        return "/".join(["media", *(part or "_" for part in parts), f"{step}{self.suffix}"])

    def _read(self, path: Path) -> tuple[bytes, str]:
        if path.suffix.lower() not in self.suffixes:
            raise ValueError(f"{path} is none of {', '.join(self.suffixes)}")
        return path.read_bytes(), path.suffix.lower()

    def _encode(self, data: Any) -> tuple[bytes, str]:
        raise NotImplementedError


class Image(Media):
    """A file, a PIL image, a Matplotlib figure, or an array of height × width (× channels).

    An array's values are whole numbers up to 255, or real ones up to 1. Channels may come first.
    """

    suffixes = (".png", ".jpg", ".jpeg", ".gif", ".webp")

    def _encode(self, data: Any) -> tuple[bytes, str]:
        if save := getattr(data, "savefig", None) or getattr(data, "save", None):
            with io.BytesIO() as file:
                save(file, format="png")
                return file.getvalue(), ".png"
        return encoding.png(as_frames(as_array(data)[None])), ".png"


class Video(Media):
    """A file, or frames such as `Image` takes: a list of arrays, or one array with time first."""

    suffixes = (".mp4", ".webm", ".ogg", ".gif")

    def __init__(self, data: Any, fps: float = 30) -> None:
        self.fps = fps
        super().__init__(data)

    def _encode(self, data: Any) -> tuple[bytes, str]:
        if not 0 < self.fps <= 1000:
            raise ValueError("fps must be above 0, and at most 1000")
        return encoding.video(as_frames(as_array(data)), self.fps)


def as_array(data: Any) -> Any:
    import numpy

    if isinstance(data, (list, tuple)) and data and hasattr(data[0], "detach"):
        data = [as_array(each) for each in data]
    return numpy.asarray(data.detach().cpu() if hasattr(data, "detach") else data)


def as_frames(array: Any) -> Any:
    """As bytes of time × height × width × channels."""
    import numpy

    given = array.shape[1:]
    if array.ndim == 3:
        array = array[..., None]
    elif array.ndim == 4 and array.shape[3] not in _CHANNELS:
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[3] not in _CHANNELS or not array.size:
        raise ValueError(f"the shape {given} is no height × width with 1, 3 or 4 channels")
    if array.dtype == numpy.uint8:
        return array
    finite = array[numpy.isfinite(array)].astype(float)
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    if low >= 0 and high <= 255:
        low, high = 0, 1 if high <= 1 and array.dtype.kind in "fb" else 255
    scaled = (numpy.nan_to_num(array.astype("float32")).clip(low, high) - low) / (high - low or 1)
    return (255 * scaled).round().astype(numpy.uint8)
