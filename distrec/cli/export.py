"""``distrec export``"""

from typing import TYPE_CHECKING, Annotated

import typer

from distrec.cli.console import counted
from distrec.cli.options import RunFolder
from distrec.core.settings import SCORE_FLOOR
from distrec.export.options import VALIDATION_SHARE, Format, Masks

if TYPE_CHECKING:
    from distrec.export.selection import Tally

NewMinScore = Annotated[
    float | None,
    typer.Option(
        "--min-score",
        metavar="S",
        help=f"Use the instances that a run with this threshold gives, from {SCORE_FLOOR} to 1.  [default: the run's]",
    ),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace files even if distrec did not write them, or they were edited.")
]


def export(
    run: RunFolder,
    format: Annotated[
        Format,
        typer.Option("--format", "-f", metavar="FORMAT", case_sensitive=False, help="One of those listed above."),
    ],
    out: Annotated[str, typer.Option("--out", "-o", metavar="PATH", help="File or folder to write.")],
    masks: Annotated[Masks, typer.Option(help="What shows of each object, or its hidden parts too.")] = Masks.visible,
    min_score: NewMinScore = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this model's instances; give it again for more.")
    ] = None,
    max_points: Annotated[
        int | None,
        typer.Option(metavar="N", help="For COCO, YOLO and LabelMe: simplify each polygon to this, for editing."),
    ] = None,
    images: Annotated[
        bool, typer.Option(help="Copy the scenes into YOLO and LabelMe folders, and for COCO if there are stacks.")
    ] = True,
    ids_from: Annotated[
        str | None, typer.Option(metavar="TRUTH.json", help="For coco-results: use this COCO file's ids.")
    ] = None,
    split: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help=f"For YOLO: share of the scenes for validation.  [default: {VALIDATION_SHARE}]"
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write results as COCO, YOLO, LabelMe, tables or pictures.

    \b
    One file:
      coco          COCO data set, with poses and depth order
      coco-results  COCO results list, for pycocotools
      csv, parquet  a row per instance
      scenes        CSV with a row per scene: status, count, error
      counts        CSV with a row per scene and a column per model

    \b
    A folder:
      yolo          YOLO segmentation data set
      yolo-boxes    YOLO data set of upright boxes
      yolo-obb      YOLO data set of oriented boxes
      labelme       a LabelMe file per scene
      labels        a 16-bit PNG per scene, numbering the instances
      cutouts       a transparent PNG per instance
    """
    from distrec.evaluate.truth import read_truth
    from distrec.export import formats
    from distrec.store.reader import open_run

    ids = read_truth(ids_from) if ids_from else None
    tally = formats.export(
        open_run(run),
        format,
        out,
        masks=masks,
        min_score=min_score,
        models=model or (),
        max_points=max_points,
        images=images,
        ids=ids,
        split=split,
        overwrite=overwrite,
    )
    _print_tally(tally, out)


def _print_tally(tally: "Tally", out: str) -> None:
    """Say what was written, and what could not be."""
    written = tally.instances - tally.without_pixels - tally.without_id
    typer.echo(f"Wrote {out}: {counted(written, 'instance')} in {counted(tally.scenes['done'], 'scene')}.")
    for count, noun, cause in (
        (tally.scenes["failed"], "scene", "failed in the run; its scenes.csv says why"),
        (tally.scenes["pending"], "scene", "not done yet"),
        (tally.without_pixels, "instance", "wholly hidden, which this format cannot say"),
        (tally.without_id, "instance", "of scenes or models that --ids-from does not have"),
    ):
        if count:
            typer.echo(f"No labels for {counted(count, noun)}: {cause}.", err=True)
