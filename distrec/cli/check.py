"""``distrec check``"""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from distrec.cli.console import counted
from distrec.cli.export import NewMinScore
from distrec.cli.options import RunFolder
from distrec.cli.statuses import SomeScenesFailed

if TYPE_CHECKING:
    from distrec.evaluate.check import Verdict


def check(
    run: RunFolder,
    expected: Annotated[
        str,
        typer.Argument(
            metavar="EXPECTED", help="YAML or JSON with a count for each model, or CSV with a row for each scene."
        ),
    ],
    min_score: NewMinScore = None,
    allow_strangers: Annotated[
        bool, typer.Option("--allow-strangers", help="Pass scenes with objects that no model explains.")
    ] = False,
    max_defect: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Fail a scene if more than this share of an instance is missing or extra."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for every scene.")] = False,
) -> None:
    """Compare each scene with the expected counts, and name what is missing or extra.

    Exit status: 0 if every scene passes, 1 if any differs or could not be compared, 2 if the call was wrong.
    """
    from distrec.evaluate import check as checking
    from distrec.evaluate.expected import read_expected
    from distrec.store.reader import open_run

    results = open_run(run)
    kits = read_expected(expected, results.model_names)
    total = passed = not_plain = 0
    for verdict in checking.check(
        results, kits, min_score=min_score, allow_strangers=allow_strangers, max_defect=max_defect
    ):
        total += 1
        passed += verdict.passed
        not_plain += verdict.strangers is None and not verdict.unchecked
        if as_json:
            typer.echo(json.dumps(asdict(verdict)))
        elif not verdict.passed:
            typer.echo(f"{verdict.scene}: {'; '.join(_faults(verdict))}")
    typer.echo(f"{passed:,} of {counted(total, 'scene')} passed.", err=as_json)
    if not_plain and not allow_strangers:
        typer.echo(f"Strangers would go unseen in {counted(not_plain, 'scene')} with no plain background.", err=True)
    if passed < total:
        raise SomeScenesFailed


def _faults(verdict: "Verdict") -> list[str]:
    if verdict.unchecked:
        return [f"not checked: {verdict.unchecked}"]
    faults = [
        f"{kind} " + ", ".join(f"{count} {model}" for model, count in counts.items())
        for kind, counts in (("missing", verdict.missing), ("extra", verdict.extra), ("defective", verdict.defective))
        if counts
    ]
    return faults + ([counted(verdict.strangers, "stranger")] if verdict.strangers else [])
