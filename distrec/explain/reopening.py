"""The models and the search of a finished run, for looking at its scenes again."""

from distrec.core.errors import DistrecError
from distrec.core.settings import Search
from distrec.inputs import files
from distrec.inputs.models.folder import load_models, models_fingerprint
from distrec.pipeline.libraries import matcher_of, prepare_library
from distrec.recognition.matcher import Matcher
from distrec.store.reader import Run
from distrec.store.sources import read_source


def models_location(run: Run) -> str:
    """Where the run's models are, if they are still there and unchanged."""
    source = read_source(run.folder, run.state)
    if source is None:
        raise DistrecError(f"{run.url} does not say where its models are: give them with --models")
    if files.find(source.location) is None:
        raise DistrecError(f"the run's models are no longer at {source.location}: give them with --models")
    if models_fingerprint(source.location) != source.fingerprint:
        raise DistrecError(f"{source.location} has changed since the run: repeat 'distrec run', or give --models")
    return source.location


def search_of(run: Run) -> Search:
    return Search.from_json(run.state.search)


def matcher_for(location: str, search: Search) -> Matcher:
    """From the user's cache, if a run has left it there."""
    return matcher_of(prepare_library(models_fingerprint(location), lambda: load_models(location), search))
