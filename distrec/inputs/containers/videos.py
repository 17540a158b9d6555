"""The frames of a video, decoded by FFmpeg. Neighbouring scenes share one decoder, which goes forwards."""

import math
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Pixels
from distrec.inputs import samples
from distrec.inputs.containers.parts import Sheet
from distrec.inputs.containers.sampling import Sampling
from distrec.inputs.containers.sources import Source
from distrec.inputs.extras import reader

SUFFIXES = (".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv")
# FFmpeg goes by a file's content, and among its other formats are playlists, which would open further files and URLs.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf", "protocol_whitelist": "none"}
SEEK_AHEAD_S = 10.0  # a frame that is further ahead is sought; key frames are seldom further apart
FRAMES_KEPT = 8  # for threads that ask slightly out of order
TOLERANCE_S = Fraction(1, 1000)  # Matroska rounds times to this
LOST_END_S = 2.0  # a video whose frames end this long before its header says is truncated
_LOST = "the video is truncated or damaged at this frame"


class _Frame(NamedTuple):
    tick: int  # its time, in the stream's own unit
    picture: Any  # None if it is damaged, or was predicted from one that is


class Video:
    def __init__(self, source: Source) -> None:
        self._av = reader("av", "videos", "av")
        self._source = source
        self._lock = threading.Lock()
        self._awaited: list[int] = []  # the ticks that threads have asked for
        self._passed: dict[int, _Frame] = {}  # those of them that were decoded on the way to another
        self._recent: deque[_Frame] = deque(maxlen=FRAMES_KEPT)
        self._open()
        self._unit: Fraction = self._stream.time_base
        self._size = self._stream.codec_context.width, self._stream.codec_context.height
        self._pixel_aspect = self._stream.sample_aspect_ratio or 1
        samples.check_size(*self._size)

    def sheets(self, sampling: Sampling) -> list[Sheet]:
        """The first frame at or after each multiple of the interval, under its number."""
        ticks = self._steady_ticks() or self._read_ticks()
        every, tolerance = sampling.every_s / float(self._unit), float(TOLERANCE_S / self._unit)
        sheets, due = [], 0.0
        for number, tick in enumerate(ticks):
            if (elapsed := tick - ticks[0] + tolerance) >= due:
                sheets.append(Sheet(number, str(tick), round(float((tick - ticks[0]) * self._unit), 3)))
                due = every and (math.floor(elapsed / every) + 1) * every
        return sheets

    def size(self, sheet: Sheet) -> tuple[int, int]:
        """As stored: only a decoded frame tells how it is turned."""
        return self._size

    def pixels(self, sheet: Sheet) -> Pixels:
        tick = int(sheet.address)
        self._awaited.append(tick)
        with self._lock:
            try:
                frame = self._passed.pop(tick, None) or self._decoded(tick)
            except Exception:  # such as a lost connection: the next frame starts afresh
                self._recent.clear()
                raise
            finally:
                self._awaited.remove(tick)
            if frame is None or frame.picture is None:
                raise ValueError(_LOST)
            samples.check_size(frame.picture.width, frame.picture.height)
            rgb, turns = frame.picture.to_ndarray(format="rgb24"), round(frame.picture.rotation / 90)
        if self._pixel_aspect != 1:
            width = round(rgb.shape[1] * self._pixel_aspect)
            samples.check_size(width, len(rgb))
            rgb = cv2.resize(rgb, (width, len(rgb)), interpolation=cv2.INTER_CUBIC)
        return samples.compact(np.rot90(rgb, turns))

    def _open(self) -> None:
        try:
            self._file = self._av.open(self._source.open(), "r", container_options=_OPTIONS)
        except self._av.FFmpegError as error:
            raise ValueError("it is truncated, or not an MP4, QuickTime, Matroska, AVI, MPEG or WMV video") from error
        self._stream = self._file.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            raise ValueError("it has no pictures that FFmpeg can decode")
        self._stream.codec_context.thread_count = 1
        self._is_counted = _is_counted(self._stream)
        self._frames = _frames_of(self._av, self._stream, self._is_counted)
        self._recent.clear()

    def _steady_ticks(self) -> Sequence[int]:
        """The frames' times if an MP4's index shows them to be evenly spaced; then the rest need not be read."""
        stream = self._stream
        if "mp4" not in self._file.format.name or stream.frames < 2 or stream.frames != len(stream.index_entries):
            return ()
        steps = np.diff([entry.timestamp for entry in stream.index_entries])
        if steps[0] <= 0 or (steps != steps[0]).any() or any(entry.is_discard for entry in stream.index_entries):
            return ()
        start, step = stream.start_time or 0, int(steps[0])
        return range(start, start + stream.frames * step, step) if stream.duration == stream.frames * step else ()

    def _read_ticks(self) -> Sequence[int]:
        """Read the packets without decoding them. A lost end counts as one more frame, which then fails by name."""
        ticks, first_key = set(), math.inf
        with suppress(self._av.FFmpegError):
            for packet in self._file.demux(self._stream):
                tick = packet.dts if self._is_counted else packet.pts
                if tick is not None and not packet.is_discard:
                    ticks.add(tick)
                if tick is not None and packet.is_keyframe:
                    first_key = min(first_key, tick)
        shown = sorted(tick for tick in ticks if tick >= first_key)  # a recording may begin between key frames
        if not shown:
            raise ValueError("it is truncated, or has no frames")
        if self._stream.duration or len(self._file.streams) == 1:  # or else it is only known how long the sound is
            stated = self._stream.duration or int((self._file.duration or 0) / self._av.time_base / self._unit)
            longest_frame = int(np.diff(shown).max()) if len(shown) > 1 else stated
            if stated - (shown[-1] - shown[0]) > longest_frame + LOST_END_S / self._unit:
                shown.append(shown[0] + stated)
        return shown

    def _decoded(self, tick: int) -> _Frame | None:
        reach = math.inf if self._is_counted else SEEK_AHEAD_S / self._unit
        if not self._recent or not self._recent[0].tick <= tick <= self._recent[-1].tick + reach:
            self._seek(tick)
        while (not self._recent or self._recent[-1].tick < tick) and (frame := next(self._frames, None)):
            self._note(frame)
        return next((frame for frame in self._recent if frame.tick == tick), None)

    def _seek(self, tick: int) -> None:
        """Go to a key frame before `tick`. Formats without an index land anywhere, so try ever further back."""
        lead = 0
        while not self._is_counted and tick - lead > (self._stream.start_time or 0):
            with suppress(self._av.FFmpegError):
                self._file.seek(tick - lead, stream=self._stream)
                self._frames = _frames_of(self._av, self._stream, is_counted=False)
                frame = next((frame for frame in self._frames if frame.picture or frame.tick > tick), None)
                if frame and frame.tick <= tick:
                    self._recent.clear()
                    self._note(frame)
                    return
            lead = 4 * lead or math.ceil(1 / self._unit)
        self._open()

    def _note(self, frame: _Frame) -> None:
        self._recent.append(frame)
        if frame.tick in self._awaited:
            self._passed = {tick: kept for tick, kept in self._passed.items() if tick in self._awaited}
            self._passed[frame.tick] = frame


def _is_counted(stream: Any) -> bool:
    """Whether frames lack times of their own, so that only counting from the start tells which is which."""
    kind = stream.container.format.name
    return kind == "mpeg" or (kind in ("avi", "asf") and stream.codec_context.has_b_frames)


def _frames_of(av: Any, stream: Any, is_counted: bool) -> Iterator[_Frame]:
    """Decode from where the file is. Damage spoils all frames up to the next key frame."""
    is_sound, has_begun, due = False, False, deque[int]()
    with suppress(av.FFmpegError):
        for packet in stream.container.demux(stream):
            has_begun |= packet.is_keyframe
            try:
                pictures = packet.decode() if has_begun or not packet.size else []
            except av.FFmpegError:
                is_sound = False
                continue
            if is_counted and has_begun and packet.dts is not None:
                due.append(packet.dts)
            for picture in pictures:
                is_sound = (is_sound or picture.key_frame) and not picture.is_corrupt
                if (tick := due.popleft() if due else picture.pts) is not None:
                    yield _Frame(tick, picture if is_sound else None)
