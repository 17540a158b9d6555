"""``distrec synth``."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from distrec.cli.options import parse_range
from distrec.core.errors import DistrecError
from distrec.core.settings import Search
from distrec.synth.styles import DEFAULT_STYLES, STYLES, named_style

GENERATED = "generated:"


def synth(
    models: Annotated[
        str,
        typer.Argument(
            metavar="MODELS",
            help=f"Folder of models, or {GENERATED}FAMILY[:COUNT] for jigsaw, parts, blobs, polygons, cards, "
            "plates, bolts, blocks, tokens, covers, playing-cards, symbols, logos, controls or illustrations.",
        ),
    ],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="SET", help="New folder for the set.")],
    scenes: Annotated[int, typer.Option("--scenes", min=1, metavar="N", help="Number of scenes.")] = 30,
    style: Annotated[
        str, typer.Option("--style", metavar="A,B", help=f"Kinds of scene, taken in turn: {', '.join(STYLES)}.")
    ] = ",".join(DEFAULT_STYLES),
    scale: Annotated[
        Any,
        typer.Option(
            "--scale",
            parser=parse_range,
            metavar="MIN:MAX",
            help="Size in the scene over size in the model's picture.  [default: what suits the frame]",
        ),
    ] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Flip half of the objects over.")] = False,
    look_alikes: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="Generate models in groups of N that differ in one digit, hole or mark."),
    ] = 1,
    seed: Annotated[int, typer.Option("--seed", min=0, metavar="N", help="The same seed gives the same set.")] = 0,
) -> None:
    """Render labelled scenes of your models, for trials and tuning."""
    from rich.console import Console
    from rich.progress import Progress

    from distrec.synth.sets import write_set

    Search(scale=scale)  # refuses a range that could not be searched
    styles = [replace(named_style(name.strip()), scale=scale, mirror=mirror) for name in style.split(",")]
    is_generated = models.startswith(GENERATED)
    if look_alikes > 1 and not is_generated:
        raise DistrecError(f"--look-alikes needs generated models, such as {GENERATED}tokens")
    source = _generate(models.removeprefix(GENERATED), seed, look_alikes) if is_generated else Path(models)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Rendering", total=scenes)
        instances, (low, high) = write_set(out, source, styles, scenes, seed, lambda: progress.advance(bar))
    search = ["--scale", f"{low:g}:{high:g}", *(["--mirror"] if mirror else [])]
    typer.echo(f"Wrote {scenes:,} scenes with {instances:,} objects to {out}. To see how many are found:")
    typer.echo(f"  distrec run {shlex.join([str(out / 'models'), str(out / 'scenes'), *search])} -o RUN")
    typer.echo(f"  distrec evaluate RUN {shlex.quote(str(out / 'truth.json'))}")


def _generate(wanted: str, seed: int, look_alikes: int) -> dict[str, Any]:
    from distrec.synth.shapes import pictures

    family, _, count = wanted.partition(":")
    if count and not count.isdecimal():
        raise DistrecError(f"{GENERATED}{wanted}: expected a number of models after the family, not {count!r}")
    return pictures(family, int(count) if count else None, seed, look_alikes)
