"""Images and videos, with the arguments that W&B's take."""

from __future__ import annotations

import io
from typing import Any

from critlab.tracking import media


class Image(media.Image):
    """A batch of images is laid side by side."""

    def __init__(self, data_or_path: Any, *_: Any, **__: Any) -> None:
        super().__init__(data_or_path)

    def _encode(self, data: Any) -> tuple[bytes, str]:
        if isinstance(data, media.Image):
            return data.content, data.suffix
        if getattr(data, "ndim", None) == 4:
            data = _side_by_side(media.as_frames(media.as_array(data)))
        return super()._encode(data)


class Video(media.Video):
    """An array is of time × channels × height × width, or a batch of those."""

    def __init__(
        self,
        data_or_path: Any,
        caption: str | None = None,
        fps: float | None = None,
        format: str | None = None,
    ) -> None:
        self._format = format or "gif"
        super().__init__(data_or_path, fps or 4)

    def _encode(self, data: Any) -> tuple[bytes, str]:
        if isinstance(data, io.BytesIO):
            return data.getvalue(), f".{self._format}"
        array = media.as_array(data)
        if array.ndim == 5:
            array = _side_by_side([media.as_frames(each) for each in array])
        return super()._encode(array)


def _side_by_side(parts: Any) -> Any:
    import numpy

    return numpy.concatenate(list(parts), axis=-2)
