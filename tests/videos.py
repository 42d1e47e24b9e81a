import subprocess

import imageio_ffmpeg
import numpy as np


def frames_of(video, side):
    """Of a square video. imageio's own reader leaves its pipes open if ffmpeg ends first."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", video, "-f", "rawvideo", "-pix_fmt", "rgb24"]
    decoded = subprocess.run([*command, "-"], capture_output=True, check=True)
    assert f" {side}x{side}".encode() in decoded.stderr
    return np.frombuffer(decoded.stdout, np.uint8).reshape(-1, side * side * 3)
