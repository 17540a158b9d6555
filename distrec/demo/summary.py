"""A run against its truth, scene by scene, with the figures that Li and Hornegger give for Stage 2."""

from distrec.evaluate.pairing import pair
from distrec.evaluate.truth import Truth
from distrec.store.reader import Run

HEADINGS = ("scene", "pieces", "found", "false alarms", "disputed sites", "configurations", "proven best")


def summarise(run: Run, truth: Truth) -> str:
    """Return a table with a row for each finished scene, and a closing sentence."""
    rows: list[tuple[object, ...]] = [HEADINGS]
    all_pieces = all_found = all_false = 0
    for record in run:
        if record.findings is None:
            continue
        labels = truth.labels(record.ref.name) or []
        paired = pair(run.detections(record), labels, truth.rule)
        pieces = sum(not label.ignore for label in labels)
        found, false = sum(label is not None and not label.ignore for label in paired), paired.count(None)
        disputed, configurations, proven = record.findings.stage2.tolist()
        rows.append((record.ref.name, pieces, found, false, disputed, configurations, "yes" if proven else "no"))
        all_pieces, all_found, all_false = all_pieces + pieces, all_found + found, all_false + false
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(f"{cell:>{width}}" for cell, width in zip(row, widths, strict=True)) for row in rows)
    return (
        f"{table}\n\nFound {all_found} of {all_pieces} pieces; false alarms: {all_false}. Compared at {truth.rule}.\n"
    )
