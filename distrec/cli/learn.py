"""``distrec learn``"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from distrec.cli.console import counted
from distrec.cli.explain import OtherModels
from distrec.cli.export import Overwrite
from distrec.cli.options import Angle, CueChoice, Cues, Mirror, ParamsFile, Scale
from distrec.core.errors import DistrecError
from distrec.core.settings import Search

if TYPE_CHECKING:
    from distrec.learn.choice import Attempt, Choice
    from distrec.learn.lessons import Course

PARAMS_SUFFIXES = (".json", ".yaml", ".yml")


def learn(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE", help="A run, or a labelled set: a folder with models/, scenes/ and labels."),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FOLDER", help="New folder of models, or FILE.json for --params.")
    ],
    review: Annotated[Path | None, typer.Option(metavar="FILE", help="Verdicts saved from the run's report.")] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="PATH", help="COCO, YOLO, LabelMe or VOC labels of some of the scenes.")
    ] = None,
    models: OtherModels = None,
    scale: Scale = None,
    angle: Angle = None,
    mirror: Mirror = False,
    cues: Cues = CueChoice.auto,
    params: ParamsFile = None,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="For FILE.json: train the score's last layer anew.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write better models, from verdicts, from labels, or from a run alone.

    It adds views and counter-examples and calibrates the scores, as far as that helps on other scenes. In a labelled
    scene, label every object: one without a label is learned as a false alarm.

    With -o FILE.json, it fits the parameters for 'run --params' to one or more labelled sets instead.
    """
    from distrec.core.params import default_params
    from distrec.learn.files import load_params
    from distrec.learn.improving import improve

    search = Search(scale, angle, mirror, cues.value, params=load_params(params) if params else default_params())
    if out.suffix.lower() in PARAMS_SUFFIXES or out.is_file() or retrain:
        if review or labels or models:
            raise DistrecError(f"--review, --labels and --models make a folder of models, and {out} is for parameters")
        _learn_params([Path(source) for source in sources], out, search, retrain)
        return
    if len(sources) > 1:
        raise DistrecError("models are learned from one SOURCE; several are for parameters, with -o FILE.json")
    course = _course(sources[0], search, models, labels, review)
    typer.echo("\n".join(_lines(course, improve(course, out, overwrite))))
    typer.echo(f"Wrote {out}: give it to 'distrec run' as MODELS, with the same options.")


def _course(source: str, search: Search, models: str | None, labels: str | None, review: Path | None) -> "Course":
    from distrec.inputs import files
    from distrec.learn.lessons import course_of_run, course_of_set
    from distrec.store.reader import open_run

    if "://" in source or (Path(source).expanduser() / files.RUN_MARK).exists():
        if search != Search():
            raise DistrecError("a run is learned from with its own options: leave out --scale, --angle and the like")
        return course_of_run(open_run(source), models, labels, review)
    if review:
        raise DistrecError(f"--review needs the run whose report it was saved from, and {source} is no run")
    return course_of_set(Path(source).expanduser(), search, models, labels)


def _lines(course: "Course", choice: "Choice") -> list[str]:
    first, scenes = course.lessons[0], counted(len(course.lessons), "scene")
    if first.is_complete:
        heading = f"On {scenes} with labels"
    elif first.labels or first.rejected:
        heading = f"On the verdicts and the sure instances of {scenes}"
    else:
        heading = f"With no labels, on what the scores of {scenes} lead one to expect"
    check = "each judged by what the others teach" if len(course.lessons) > 1 else "where views cannot be checked"
    names = ["before", *map(_changes, choice.attempts[1:])]
    width = max(map(len, names))
    lines = [f"{heading}, {check}:", f"  {'':{width}}{'right':>8}{'false':>8}{'missed':>8}{'F1':>8}"]
    for name, attempt in zip(names, choice.attempts, strict=True):
        counts = "".join(f"{count:8,}" for count in attempt.outcome[:3])
        lines.append(f"  {name:{width}}{counts}{attempt.outcome.f1:8.3f}{'  kept' * (attempt == choice.kept)}")
    return lines + ["No change helped, so the models are as they were."] * (choice.kept == choice.attempts[0])


def _changes(attempt: "Attempt") -> str:
    counts = {"view": attempt.views, "counter-example": attempt.counter_examples}
    return ", ".join([counted(n, noun) for noun, n in counts.items() if n] + ["calibration"] * attempt.is_calibrated)


def _learn_params(sets: list[Path], out: Path, search: Search, retrain: bool) -> None:
    from distrec.learn.examples import examples_of_set
    from distrec.learn.files import load_params, save_params
    from distrec.learn.fitting import fit_params
    from distrec.pipeline.compiling import ensure_compiled

    for folder in sets:
        if not (folder / "truth.json").is_file():
            raise DistrecError(f"{folder} is not a labelled set: give a folder with models/, scenes/ and truth.json")
    if out.exists():
        try:
            load_params(out)
        except DistrecError:
            raise DistrecError(f"{out}: exists and is no parameter file; give a new name") from None
    start = search.params
    ensure_compiled()
    scenes = [examples for folder in sets for examples in examples_of_set(folder, search)]
    fitted = fit_params(scenes, start, retrain)
    save_params(fitted, out)

    real = sum(int(one.real.sum()) for one in scenes)
    false = sum(len(one.real) for one in scenes) - real
    typer.echo(f"Learned from {real:,} real and {false:,} false candidates in {len(scenes):,} scenes.")
    for name in ("v10", "v20", "sigma1", "sigma2"):
        typer.echo(f"  {name:<12}{getattr(start, name):8.3g} -> {getattr(fitted, name):.3g}")
    typer.echo("  The score's log odds are multiplied by {:.2f} and moved by {:+.2f}.".format(*fitted.calibration))
    typer.echo(f"Use them with: --params {out}")
