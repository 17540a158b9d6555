"""``distrec teach``"""

from pathlib import Path
from typing import Annotated

import typer

from distrec.cli.console import counted
from distrec.cli.export import Overwrite
from distrec.cli.options import Scenes
from distrec.teach.options import SHOWN_SCENES, VIEWS


def teach(
    scenes: Scenes,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="FOLDER", help="Where to write.  [default: teach; with --labels, models]"),
    ] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="PATH", help="Make the models of these COCO, YOLO, LabelMe or VOC labels.")
    ] = None,
    views: Annotated[int, typer.Option(min=1, metavar="N", help="Most examples to take of each class.")] = VIEWS,
    gallery: Annotated[int, typer.Option(min=1, metavar="N", help="Most scenes to show on the page.")] = SHOWN_SCENES,
    overwrite: Overwrite = False,
) -> None:
    """Make models of examples in your scenes: mark them on a web page, or take them from labels."""
    from distrec.inputs.label_files import find_label_files
    from distrec.inputs.scenes.listing import list_scenes
    from distrec.labels.reading import read_labels
    from distrec.teach.library import write_library
    from distrec.teach.page import write_teaching_page

    out = out or ("models" if labels else "teach")
    refs = list_scenes(scenes, exclude=[out])
    if labels:
        counts = write_library(refs, read_labels(labels, refs), out, views, overwrite)
        typer.echo(f"Wrote {counted(len(counts), 'model')} with {counted(sum(counts.values()), 'view')} to {out}.")
        typer.echo(f"Check them with: distrec models {out}")
        return
    page = write_teaching_page(refs, out, gallery, overwrite)
    typer.echo(f"Wrote {page}: open it in a browser, mark an example of each object, and save models.yaml.")
    if Path(scenes[0]).is_dir() and (found := find_label_files(Path(scenes[0]))):
        typer.echo(f"{scenes[0]} holds {found[0].format} labels: --labels {scenes[0]} makes models of them.", err=True)
