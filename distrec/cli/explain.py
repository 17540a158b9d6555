"""``distrec explain``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from distrec.cli.export import Overwrite
from distrec.cli.options import RunFolder
from distrec.core.errors import DistrecError

OtherModels = Annotated[
    str | None, typer.Option("--models", metavar="MODELS", help="The models.  [default: those of the run or set]")
]


def parse_point(text: str) -> tuple[float, float]:
    """Read ``X,Y``."""
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter(f"expected X,Y in pixels, not {text!r}") from None
    return x, y


def explain(
    run: RunFolder,
    scene: Annotated[str, typer.Argument(metavar="SCENE", help="Its name in the tables, or its path.")],
    instance: Annotated[
        int | None, typer.Option(metavar="N", help="An instance's number in the tables.  [default: the least sure]")
    ] = None,
    at: Annotated[
        Any, typer.Option(parser=parse_point, metavar="X,Y", help="A place, such as that of a missed object.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model that you expect at that place.")] = None,
    models: OtherModels = None,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.png", help="The picture.")] = Path("explain.png"),
    overwrite: Overwrite = False,
) -> None:
    """Say why an object was found, doubted or missed, and draw which of its parts were found."""
    from distrec.explain.questions import explain_instance, explain_place
    from distrec.export.destination import output_file
    from distrec.export.pictures import save
    from distrec.store.reader import open_run

    if at and instance is not None:
        raise DistrecError("give --instance or --at, not both")
    if model and not at:
        raise DistrecError("--model needs a place: add --at X,Y")
    if out.suffix != ".png":
        raise DistrecError(f"{out}: the picture is a PNG file, so its name must end in .png")
    with output_file(out, overwrite) as path:
        if at:
            answer = explain_place(open_run(run), scene, at[0], at[1], model, models)
        else:
            answer = explain_instance(open_run(run), scene, instance, models)
        save(path, answer.picture)
    typer.echo("\n".join(answer.lines))
    typer.echo(f"Wrote {out}.")
