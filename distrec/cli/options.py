"""Arguments and options that several commands share. Give each its default in the command's signature."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR


class CueChoice(StrEnum):
    auto = "auto"
    outline = "outline"
    appearance = "appearance"


class FanOutChoice(StrEnum):
    auto = "auto"
    pairs = "pairs"
    batches = "batches"


def parse_range(text: str) -> tuple[float, float]:
    """Read ``MIN:MAX``; one number is a range of its own."""
    try:
        low, high = text.split(":") if ":" in text else (text, text)
        return float(low), float(high)
    except ValueError:
        raise typer.BadParameter(f"expected MIN:MAX, such as 0.5:2, not {text!r}") from None


def parse_region(text: str) -> tuple[int, int, int, int]:
    """Read ``X,Y,WIDTH,HEIGHT``."""
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise typer.BadParameter(f"expected X,Y,WIDTH,HEIGHT in whole pixels, not {text!r}") from None
    return x, y, width, height


Models = Annotated[
    str,
    typer.Argument(metavar="MODELS", help="Folder with one picture per object, or one subfolder of views per object."),
]
Scenes = Annotated[
    list[str],
    typer.Argument(metavar="SCENES", help="Images, archives, PDFs, videos, folders, patterns, lists or s3:// URLs."),
]
Out = Annotated[str, typer.Option("--out", "-o", metavar="RUN", help="New folder or URL, or a run to go on with.")]
RunFolder = Annotated[str, typer.Argument(metavar="RUN", help="Folder or URL that 'distrec run' wrote.")]

# Typer takes a tuple annotation for several words, so the options that parse one word into a tuple are `Any`.
Scale = Annotated[
    Any,
    typer.Option(
        "--scale",
        parser=parse_range,
        metavar="MIN:MAX",
        help="Size in the scene over size in the model's picture. A narrow range is faster.  [default: any size]",
    ),
]
Angle = Annotated[
    Any,
    typer.Option(
        "--angle",
        parser=parse_range,
        metavar="MIN:MAX",
        help="Allowed turn in degrees, counter-clockwise.  [default: any angle]",
    ),
]
Region = Annotated[
    Any,
    typer.Option(
        "--region", parser=parse_region, metavar="X,Y,W,H", help="Search only this rectangle of each scene, in pixels."
    ),
]
Mirror = Annotated[bool, typer.Option("--mirror", help="Also find objects that lie flipped over.")]
Cues = Annotated[CueChoice, typer.Option("--cues", help="Match by outline, by print, or as suits each model.")]
ParamsFile = Annotated[str | None, typer.Option("--params", metavar="FILE", help="Parameters from 'distrec learn'.")]
MinScore = Annotated[
    float | None,
    typer.Option(
        "--min-score",
        metavar="S",
        help=f"Keep instances that score at least S, from {SCORE_FLOOR} to 1.  "
        f"[default: the model's own, else {DEFAULT_MIN_SCORE}]",
    ),
]
PixelSize = Annotated[
    float | None,
    typer.Option("--pixel-size", metavar="MM", help="Width of a scene pixel; adds positions and areas in millimetres."),
]
CalibrationFile = Annotated[
    str | None,
    typer.Option(
        "--calibration",
        metavar="FILE",
        help="OpenCV file with a plane's homography and the lens's distortion; adds millimetres on that plane.",
    ),
]
Every = Annotated[
    float, typer.Option("--every", metavar="SECONDS", help="Time between the frames taken from a video; 0 takes all.")
]
Dpi = Annotated[float, typer.Option("--dpi", metavar="N", help="Resolution of PDF pages. A scan keeps its own.")]
Workers = Annotated[
    int | None, typer.Option("--workers", min=1, metavar="N", help="Cores to use.  [default: all cores]")
]
Limit = Annotated[
    int | None,
    typer.Option("--limit", min=1, metavar="N", help="Try the first N scenes, and draw what is found in RUN/preview."),
]
ForgetOthers = Annotated[
    bool, typer.Option("--forget-others", help="Drop the scenes that RUN has and this call leaves out.")
]
FanOut = Annotated[
    FanOutChoice,
    typer.Option(
        "--fan-out",
        help="What a cluster's scheduler places: (scene, model) pairs, or batches of scenes. "
        "On threads, pairs starts no child processes.",
    ),
]
Dashboard = Annotated[bool, typer.Option("--dashboard", help="Serve Dask's dashboard, and print its address.")]
