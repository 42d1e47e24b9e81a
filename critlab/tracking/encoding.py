"""Frames as PNG or MP4, in an environment that may have no imaging library."""

from __future__ import annotations

import functools
import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

from critlab.tracking.variables import RUN

_PNG_COLOURS = {1: 0, 3: 2, 4: 6}
_FFMPEG_COLOURS = {1: "gray", 3: "rgb24", 4: "rgba"}
_FIND_FFMPEG = "import imageio_ffmpeg; print(imageio_ffmpeg.get_ffmpeg_exe())"


def png(frames: Any, fps: float = 1) -> bytes:
    """Several frames give an animated PNG."""
    count, height, width, channels = frames.shape
    chunks = [(b"IHDR", struct.pack(">IIBB3x", width, height, 8, _PNG_COLOURS[channels]))]
    chunks += [(b"acTL", struct.pack(">II", count, 0))] if count > 1 else []
    timing = struct.pack(">II8xHH2x", width, height, min(round(1000 / fps), 65535), 1000)
    for index, frame in enumerate(frames):
        pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in frame))
        if count > 1:
            chunks.append((b"fcTL", struct.pack(">I", max(2 * index - 1, 0)) + timing))
        chunks.append(
            (b"fdAT", struct.pack(">I", 2 * index) + pixels) if index else (b"IDAT", pixels)
        )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in [*chunks, (b"IEND", b"")]
    )


def video(frames: Any, fps: float) -> tuple[bytes, str]:
    """An MP4 where there is an ffmpeg, and otherwise an animated PNG, which is larger."""
    if not (ffmpeg := _ffmpeg()):
        return png(frames, fps), ".png"
    _, height, width, channels = frames.shape
    with tempfile.TemporaryDirectory(prefix="critlab-") as folder:
        path = Path(folder, "video.mp4")
        command = [
            *(ffmpeg, "-v", "error", "-f", "rawvideo", "-pix_fmt", _FFMPEG_COLOURS[channels]),
            *("-s", f"{width}x{height}", "-r", str(fps), "-i", "-"),
            # Browsers play only even sizes, in this colour format.
            *("-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", str(path)),
        ]
        done = subprocess.run(command, input=frames.tobytes(), capture_output=True, check=False)
        if done.returncode:
            raise ValueError(f"ffmpeg failed: {done.stderr.decode(errors='replace').strip()}")
        return path.read_bytes(), ".mp4"


@functools.cache
def _ffmpeg() -> str | None:
    """The one that comes with critlab, on the worker or here; or else the machine's own."""
    python = json.loads(os.environ.get(RUN, "{}")).get("python", sys.executable)
    found = subprocess.run([python, "-c", _FIND_FFMPEG], capture_output=True, check=False)
    return os.fsdecode(found.stdout).strip() or shutil.which("ffmpeg")
