"""Files for the tests, each written by another library than the one that distrec reads it with."""

import io
import shutil
import struct
import subprocess
import tarfile
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from distrec.core.errors import DistrecError
from distrec.inputs.scenes.listing import list_scenes, read_scene

BITS = 8  # of the number that a frame shows


def picture(seed=0, size=(96, 64)):
    """Smooth, and unlike itself when turned, flipped or with its channels swapped."""
    coarse = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_LINEAR)


def encoded(pixels, format="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def is_like(pixels, expected):
    return pixels.shape == expected.shape and np.abs(pixels - expected.astype(int)).mean() < 4


def outcomes(*arguments, **options):
    """Each scene's pixels or its error, by name."""
    found = {}
    for ref in list_scenes(arguments, **options):
        try:
            found[ref.name] = read_scene(ref)
        except DistrecError as error:
            found[ref.name] = str(error)
    return found


def failures(found):
    return {name: outcome for name, outcome in found.items() if isinstance(outcome, str)}


def packed(path, members, *options):
    """An archive by the system's tar or zip, with the members in the order given."""
    program = "zip" if path.suffix == ".zip" else "tar"
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    folder = path.with_name(f".{path.name}")
    for name, data in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    path.unlink(missing_ok=True)
    subprocess.run([program, *options, "-q" if program == "zip" else "-caf", path, *members], cwd=folder, check=True)
    return path


def shard(members):
    """A tar as WebDataset writes it: a time with a fraction gives each member a PAX header."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w|") as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size, header.mtime = len(data), 1.5
            archive.addfile(header, io.BytesIO(data))
    return file.getvalue()


def numbered_frame(number):
    bits = (number >> np.arange(BITS) & 1).astype(np.uint8)
    return np.dstack([np.kron(40 + 160 * bits, np.ones((48, 16), np.uint8))] * 3)


def number_on(frame):
    return int((frame[24, 8::16, 0] > 120) @ (1 << np.arange(BITS)))


def filmed(path, frames, rate=10, codec="mp4v"):
    """A video by OpenCV."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, frames[0].shape[1::-1])
    if not writer.isOpened():
        pytest.skip(f"this OpenCV cannot write {codec}")
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


def by_ffmpeg(path, codec, frames, tenths=None, layout="yuv420p", prepare=None, muxing=None, **options):
    """Encode frames that show at these tenths of a second."""
    packets = []
    with av.open(str(path), "w", container_options=muxing or {}) as file:
        stream = file.add_stream(codec, 10, options)
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *frames[0].shape[:2], layout
        if prepare:
            prepare(stream)
        for pixels, tenth in zip(frames, tenths or range(len(frames)), strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = tenth, Fraction(1, 10)
            packets += stream.encode(frame)
        packets += stream.encode()
        file.mux(packets)


def heic(path, pixels, quarter_turns):
    """x265's picture, taken out of an MP4 and put into the boxes of a HEIC file."""

    def box(kind, *parts):
        return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)

    film = path.with_name(".film.mp4")
    by_ffmpeg(film, "libx265", [pixels], crf="8", **{"x265-params": "log-level=none:pools=none"})
    with av.open(str(film)) as file:
        configuration, data = file.streams[0].codec_context.extradata, bytes(next(file.demux()))
    flags = bytes(4)
    properties = (
        box(b"hvcC", configuration),
        box(b"ispe", flags, struct.pack(">II", *pixels.shape[1::-1])),
        box(b"colr", b"nclx", struct.pack(">HHHB", 1, 13, 6, 0)),
        box(b"irot", bytes([quarter_turns])),
    )
    kind = box(b"ftyp", b"heic", flags, b"mif1heic")
    meta = box(
        b"meta",
        flags,
        box(b"hdlr", flags, flags, b"pict", bytes(13)),
        box(b"pitm", flags, b"\0\1"),
        box(b"iloc", flags, struct.pack(">BBHHHHII", 0x44, 0, 1, 1, 0, 1, len(kind) + 8, len(data))),
        box(b"iinf", flags, b"\0\1", box(b"infe", b"\2\0\0\0", b"\0\1\0\0hvc1\0")),
        box(b"iprp", box(b"ipco", *properties), box(b"ipma", flags, struct.pack(">IHB", 1, 1, 4), b"\x81\2\3\x84")),
    )
    path.write_bytes(kind + box(b"mdat", data) + meta)
