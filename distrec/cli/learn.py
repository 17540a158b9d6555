"""``distrec learn``"""

from pathlib import Path
from typing import Annotated

import typer

from distrec.cli.options import Angle, CueChoice, Cues, Mirror, ParamsFile, Scale


def learn(
    sets: Annotated[
        list[Path], typer.Argument(metavar="SET", help="Folder with models/, scenes/ and a COCO file, truth.json.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="PARAMS", help="JSON file to write, for --params.")],
    scale: Scale = None,
    angle: Angle = None,
    mirror: Mirror = False,
    cues: Cues = CueChoice.auto,
    params: ParamsFile = None,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Train the score's last layer anew, not only its calibration.")
    ] = False,
) -> None:
    """Fit parameters to labelled scenes, for 'run --params'.

    Label every object in them: one without a label is learned as a false alarm.
    """
    from distrec.core.errors import DistrecError
    from distrec.core.params import default_params
    from distrec.core.settings import Search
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
    start = load_params(params) if params else default_params()
    search = Search(scale, angle, mirror, cues.value, params=start)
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
