"""``distrec submit``."""

import shlex
import sys
from typing import Annotated, Any

import typer

from distrec.cli.run import run
from distrec.core.errors import DistrecError

PASSES_ARGUMENTS_ON = {"ignore_unknown_options": True}


def submit(
    cluster: Annotated[str, typer.Argument(metavar="FILE.yaml", help="Which job queue, and what to ask of it.")],
    arguments: Annotated[
        list[str], typer.Argument(metavar="MODELS SCENES... -o RUN", help="As for 'distrec run', with its options.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the job's script instead of queueing it.")] = False,
) -> None:
    """Queue 'distrec run' as a job, and print the job's id.

    The job starts workers through the same queue. Follow it with 'distrec status RUN'.
    """
    from distrec.pipeline.cluster_files import read_cluster_file
    from distrec.pipeline.job_scripts import DriverJob
    from distrec.store.folders import open_folder
    from distrec.store.layout import check_usable, claim

    options = parse_as_run(arguments)
    file, folder = read_cluster_file(cluster), open_folder(options["out"])
    _check(options)
    check_usable(folder)
    job = DriverJob(file, folder.url, [f"--cluster={cluster}", "--as-job", *arguments])
    if dry_run:
        print(job.script, end="")
        return
    claim(folder)
    print(job.submit())
    print(f"Queued. Its log is {job.log}; to follow it: distrec status {shlex.quote(options['out'])}", file=sys.stderr)


def parse_as_run(arguments: list[str]) -> dict[str, Any]:
    """The options that these arguments would give to `run`."""
    parser = typer.Typer(add_completion=False, rich_markup_mode=None)
    parser.command()(run)
    return typer.main.get_command(parser).make_context("distrec run", list(arguments)).params


def _check(options: dict[str, Any]) -> None:
    """Find the mistakes that are quick to find, before the job has waited in the queue."""
    from distrec.core.settings import Search
    from distrec.inputs import files
    from distrec.inputs.containers.sampling import Sampling
    from distrec.results.detections import check_min_score

    if options["cluster"] or options["scheduler"]:
        raise DistrecError("submit takes its workers from the cluster file: leave out --cluster and --scheduler")
    Search(options["scale"], options["angle"], region=options["region"])
    Sampling(options["every"], options["dpi"])
    check_min_score(options["min_score"])
    for location in filter(None, [options["models"], options["params"], *options["scenes"]]):
        if not files.is_pattern(location) and files.find(files.absolute(location)) is None:
            raise DistrecError(f"{files.printable(location)}: no such file or folder")
