"""From a course to a better folder of models."""

import os
from pathlib import Path

from distrec.core.errors import DistrecError
from distrec.core.threads import limit_threads
from distrec.export.destination import output_folder
from distrec.inputs import files
from distrec.inputs.models.folder import load_models, models_fingerprint, plans_of
from distrec.learn.choice import Choice, choose
from distrec.learn.gathering import gather
from distrec.learn.lessons import Course
from distrec.learn.writing import write_models
from distrec.pipeline.libraries import matcher_of, prepare_library


def improve(course: Course, out: str | os.PathLike[str], overwrite: bool = False) -> Choice:
    """Write the models with those changes that help, and return what they are and do."""
    plans, target = plans_of(course.models), Path(out).expanduser().resolve()
    source = Path(files.identity(files.absolute(course.models)))
    used = [source, *(Path(files.identity(url)) for plan in plans for url, _ in plan.views)]
    if target.is_relative_to(source) or any(path.is_relative_to(target) for path in used):
        raise DistrecError(f"{out} would mix with the models that are learned from: give -o a new folder")
    if not overwrite and target.is_dir() and not (target / ".distrec-models").exists() and any(target.iterdir()):
        raise DistrecError(f"{out} is not empty, and its pictures would become models: give -o a new folder")
    models = load_models(course.models)
    matcher = matcher_of(prepare_library(models_fingerprint(course.models), lambda: models, course.search))
    restore_threads = limit_threads()
    try:
        with output_folder(out, "models", overwrite) as folder:
            choice = choose(gather(course, models, matcher))
            write_models(plans, choice.views, choice.weights, folder)
    finally:
        restore_threads()
    return choice
