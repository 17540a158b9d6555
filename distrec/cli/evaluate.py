"""``distrec evaluate``"""

import json
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from distrec.cli.console import counted
from distrec.cli.export import NewMinScore, Overwrite
from distrec.cli.options import RunFolder
from distrec.evaluate.options import DEFAULT_IOU, Extent

if TYPE_CHECKING:
    from distrec.evaluate.metrics import Evaluation, Figures

HEADINGS = ("labelled", "detected", "right", "precision", "recall", "F1", "AP")
NAMED_CATEGORIES = 5  # enough to recognise a mix-up


def evaluate(
    run: RunFolder,
    truth: Annotated[
        str, typer.Argument(metavar="LABELS", help="COCO file, or folder of YOLO, LabelMe or VOC labels of the models.")
    ],
    min_score: NewMinScore = None,
    iou: Annotated[
        float | None,
        typer.Option(metavar="T", help=f"Overlap that makes a hit.  [default: the file's, else {DEFAULT_IOU}]"),
    ] = None,
    masks: Annotated[
        Extent | None, typer.Option(help="What the labels cover of each object.  [default: as the file suggests]")
    ] = None,
    boxes: Annotated[bool, typer.Option("--boxes", help="Compare upright boxes, not masks.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    out: Annotated[
        str | None, typer.Option("--out", "-o", metavar="FOLDER", help="Write a page that shows each mistake.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure a run against labels: precision, recall, F1 and AP."""
    from distrec.evaluate import metrics
    from distrec.evaluate.mistakes import mistakes_of_run
    from distrec.labels.reading import read_labels
    from distrec.report.mistakes_page import write_mistakes
    from distrec.store.reader import open_run

    results = open_run(run)
    labelled = read_labels(truth, [entry.ref for entry in results.entries()])
    chosen: dict[str, Any] = {"extent": masks, "iou": iou, "boxes": boxes or None}
    rule = replace(labelled.rule, **{name: value for name, value in chosen.items() if value is not None})
    evaluation = metrics.evaluate(results, labelled, rule, min_score)
    typer.echo(json.dumps(asdict(evaluation), indent=2) if as_json else "\n".join(_lines(evaluation)))
    for note in _notes(evaluation):
        typer.echo(note, err=True)
    if out:
        page = write_mistakes(results, mistakes_of_run(results, labelled, rule, min_score), out, overwrite)
        typer.echo(f"Wrote {page}: it shows the misses, false alarms and confusions.", err=as_json)
    elif not as_json and 2 * evaluation.overall.right < evaluation.overall.labelled + evaluation.overall.detected:
        typer.echo("-o FOLDER shows the misses, false alarms and confusions.")


def _lines(evaluation: "Evaluation") -> list[str]:
    tables = {"model": evaluation.by_model, "visible": evaluation.by_visibility, "": {"all": evaluation.overall}}
    width = max(len(name) for title, rows in tables.items() for name in (title, *rows))
    lines = [f"{counted(evaluation.scenes, 'scene')}, compared at {evaluation.rule}."]
    for title, rows in tables.items():
        if rows:
            lines += ["", title.ljust(width) + "".join(f"{heading:>11}" for heading in HEADINGS)]
            lines += [name.ljust(width) + _cells(figures) for name, figures in rows.items()]
    lines += ["", f"AP over IoU 0.5 to 0.95: {_number(evaluation.ap_50_95)}"]
    if evaluation.best_f1 is not None:
        lines.append(f"Best F1: {_number(evaluation.best_f1)}, at --min-score {evaluation.best_min_score:g}")
    return lines


def _cells(figures: "Figures") -> str:
    return "".join(f"{_number(value):>11}" for value in asdict(figures).values())


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def _notes(evaluation: "Evaluation") -> list[str]:
    unknown = evaluation.unknown_categories
    notes = (
        ("Counted as missed", evaluation.scenes_not_done, "scene", "that failed or did not run yet"),
        (
            "Counted as missed",
            len(unknown),
            "label name",
            f"that no model has ({', '.join(unknown[:NAMED_CATEGORIES])})",
        ),
        ("Left out", evaluation.scenes_without_truth, "scene", "that the truth file does not list"),
        ("Left out", evaluation.images_not_in_run, "labelled image", "that the run was not given"),
    )
    return [f"{effect}: {counted(count, noun)} {which}." for effect, count, noun, which in notes if count]
