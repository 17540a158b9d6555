"""The frames of videos."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest

from distrec.inputs import files
from distrec.inputs.containers import videos
from distrec.inputs.containers.sampling import Sampling
from distrec.inputs.scenes.listing import list_scenes, read_scene
from tests.containers.writers import by_ffmpeg, failures, filmed, is_like, number_on, numbered_frame, outcomes, picture

FRAMES = [numbered_frame(number) for number in range(250)]


def check_frames(refs):
    """In order, and then at random."""
    for at in [*range(len(refs)), *np.random.default_rng(0).permutation(len(refs))]:
        assert number_on(read_scene(refs[at])) == refs[at].page


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mp4v"), ("a.MOV", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "XVID"), ("a.wmv", "WMV2")]
)
def test_a_video_gives_a_frame_a_second(tmp_path, name, codec):
    refs = list_scenes(filmed(tmp_path / name, FRAMES, codec=codec))
    assert [(ref.name, ref.time_s) for ref in refs] == [(f"{name}#{10 * second}", second) for second in range(25)]
    check_frames(refs)


@pytest.mark.parametrize(
    ("name", "codec"),
    [*((f"a.{suffix}", "libx264") for suffix in ("mp4", "mkv", "ts", "avi")), ("a.mpg", "mpeg2video")],
)
def test_frames_that_are_stored_out_of_order_keep_their_numbers(tmp_path, name, codec):
    by_ffmpeg(tmp_path / name, codec, FRAMES, g="24", bf="2", sc_threshold="1000000000" if "mpg" in name else "0")
    refs = list_scenes(tmp_path, sampling=Sampling(every_s=0.7))
    assert [ref.page for ref in refs] == list(range(0, 250, 7))
    check_frames(refs)


def test_the_interval_does_not_drift_and_zero_takes_all(tmp_path):
    path = filmed(tmp_path / "a.mp4", FRAMES, rate=30000 / 1001)
    refs = list_scenes(path, sampling=Sampling(every_s=0.25))
    assert all(-0.002 < ref.time_s - number / 4 < 1 / 29.9 for number, ref in enumerate(refs))
    assert [ref.page for ref in list_scenes(path, sampling=Sampling(every_s=0))] == list(range(250))


def test_an_uneven_rate_gives_true_numbers_and_times(tmp_path):
    by_ffmpeg(tmp_path / "a.mp4", "libx264", FRAMES[:7], tenths=[0, 1, 2, 13, 14, 45, 50])
    refs = list_scenes(tmp_path)
    assert [(ref.page, ref.time_s) for ref in refs] == [(0, 0), (3, 1.3), (5, 4.5), (6, 5)]
    check_frames(refs)


def test_a_frame_is_upright_and_has_square_pixels(tmp_path):
    def prepare(stream):
        stream.set_display_rotation(90)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    by_ffmpeg(tmp_path / "a.mp4", "libx264", [picture(size=(48, 64))], prepare=prepare, crf="5")
    assert is_like(outcomes(tmp_path)["a.mp4#0"], np.rot90(picture()))


def test_an_mp4_is_listed_from_its_index_and_decoded_once_by_all_threads(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (250, 48, 128, 3), np.uint8)
    path, sizes, decoded = filmed(tmp_path / "a.mp4", list(noise)), [], []
    read, frame = files.read_range, videos._Frame
    monkeypatch.setattr(files, "read_range", lambda *range: sizes.append(range[2]) or read(*range))
    monkeypatch.setattr(videos, "_Frame", lambda *fields: decoded.append(fields[0]) or frame(*fields))
    refs = list_scenes(path, sampling=Sampling(every_s=0.2))
    assert sum(sizes) < 0.5 * path.stat().st_size
    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(read_scene, refs))) == 125
    assert len(decoded) < 2 * len(noise)  # a thread that falls behind goes back to a key frame


def test_damage_costs_the_frames_up_to_the_next_key_frame(tmp_path):
    by_ffmpeg(tmp_path / "a.mp4", "libx264", FRAMES[:90], g="30", bf="0", sc_threshold="0")
    with av.open(str(tmp_path / "a.mp4")) as file:
        position = [packet.pos for packet in file.demux()][35]
    with (tmp_path / "a.mp4").open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * 8)
    found = outcomes(tmp_path)
    assert (len(found), list(failures(found))) == (9, ["a.mp4#40", "a.mp4#50"])


@pytest.mark.parametrize(("name", "muxing"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_video_that_breaks_off_keeps_its_start_and_says_so(tmp_path, name, muxing):
    by_ffmpeg(tmp_path / name, "mpeg4", FRAMES, muxing=muxing)
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 2 // 3])
    found = list(outcomes(tmp_path).values())
    assert number_on(found[5]) == 50 and "truncated" in found[-1]


def test_a_playlist_under_the_name_of_a_video_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    filmed(tmp_path / "other.avi", FRAMES[:5], codec="MJPG")
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.avi\n")
    assert "not an MP4" in outcomes(tmp_path / "a.mp4")["a.mp4"]
