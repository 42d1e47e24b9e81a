"""`critlab.log` and its media."""

import io
import json

import imageio.v3 as imageio
import imageio_ffmpeg
import numpy as np
import pytest

import critlab
from critlab.tracking import encoding, points, variables

PICTURE = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)


@pytest.fixture
def lines(tmp_path, monkeypatch):
    monkeypatch.setenv(variables.POINTS_FILE, str(tmp_path / "points"))
    monkeypatch.setenv(variables.FILES_DIR, str(tmp_path / "files"))
    monkeypatch.setenv(variables.RUN, json.dumps({"seeds": [3, 4]}))
    monkeypatch.setattr(points, "_warned", set())
    return lambda: list(map(json.loads, (tmp_path / "points").read_text().splitlines()))


def test_nested_keys_are_joined_and_a_seed_has_its_own_files(lines, tmp_path):
    values = {"eval": {"return": np.float32(2), "../view": [critlab.Image(PICTURE)]}}
    critlab.log(values, np.int64(10), seed=np.int64(4))
    assert lines() == [{"points": [["eval/return", 10, 2]], "seed": 4}]
    (file,) = tmp_path.rglob("*.png")
    assert file == tmp_path / "files/seed_4/media/eval/_/view/0/10.png"


def test_what_cannot_be_stored_is_said_once_and_ends_nothing(lines):
    for _ in range(2):
        critlab.log({"a": 1, "b": "text", "c": critlab.Image(np.zeros((2, 2, 2, 2)))}, 1)
        critlab.log({"a": 1}, -1)
    notices = [line["notice"] for line in lines() if "notice" in line]
    assert len(notices) == 3
    assert "(2, 2, 2, 2)" in notices[1]
    assert [line["points"] for line in lines() if "points" in line] == [[["a", 1, 1]]] * 2


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: x / 255,
        lambda x: x.astype(float),
        lambda x: x.tolist(),
        lambda x: x.transpose(2, 0, 1),
        lambda x: pytest.importorskip("PIL.Image").fromarray(x),
    ],
)
def test_an_image_has_the_same_pixels_however_it_is_given(form):
    assert np.array_equal(imageio.imread(critlab.Image(form(PICTURE)).content), PICTURE)


def test_a_video_is_an_mp4_or_without_ffmpeg_an_animated_png(tmp_path, monkeypatch):
    frames = [PICTURE, PICTURE[::-1], PICTURE // 2]
    (tmp_path / "a.mp4").write_bytes(content := critlab.Video(frames, fps=3).content)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 3
    assert critlab.Video("a.mp4").content == content
    monkeypatch.setattr(encoding, "_ffmpeg", lambda: None)
    played = imageio.imread(io.BytesIO(critlab.Video(frames).content), index=None)
    assert np.array_equal(played, frames)
