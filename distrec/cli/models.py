"""``distrec models``"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from distrec.cli import options
from distrec.cli.export import Overwrite
from distrec.core.errors import DistrecError
from distrec.core.settings import Search

log = logging.getLogger(__name__)


def models(
    folder: options.Models,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.png", help="The picture.")] = Path("models.png"),
    scale: options.Scale = None,
    angle: options.Angle = None,
    mirror: options.Mirror = False,
    cues: options.Cues = options.CueChoice.auto,
    overwrite: Overwrite = False,
) -> None:
    """Show what is understood of each model, as a table and a picture.

    Warns of weak models, and of pairs that a run with these options could not tell apart.
    """
    from rich.cells import cell_len, set_cell_size

    from distrec.export.destination import output_file
    from distrec.export.pictures import save
    from distrec.inputs.models.folder import load_models
    from distrec.library.describe import describe
    from distrec.report.model_sheet import HEADINGS, draw_sheet, table_rows

    if out.suffix != ".png":
        raise DistrecError(f"{out}: the picture is a PNG file, so its name must end in .png")
    if out.expanduser().resolve().is_relative_to(Path(folder).expanduser().resolve()):
        raise DistrecError(f"{out} would lie among the models and become one: give -o a path outside {folder}")
    search = Search(scale, angle, mirror, cues.value)
    with output_file(out, overwrite) as path:
        loaded = load_models(folder)
        description = describe(loaded, search)
        save(path, draw_sheet(loaded, description.catalogue))
    rows = [HEADINGS, *table_rows(loaded, description.catalogue)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    typer.echo("\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows))
    typer.echo(f"\nWrote {out}: check that yellow follows each outline, and blue each hole.")
    for warning in description.warnings:
        log.warning(warning)
