"""The catalogue as a Zarr group, so that a run can be read without its models."""

from distrec.core.findings import Catalogue, catalogue_from_arrays, catalogue_to_arrays
from distrec.store.folders import Folder
from distrec.store.groups import read_group, write_group


def write_catalogue(folder: Folder, path: str, catalogue: Catalogue) -> None:
    arrays, entries = catalogue_to_arrays(catalogue)
    write_group(folder, path, arrays, {"entries": entries})


def read_catalogue(folder: Folder, path: str) -> Catalogue:
    arrays, attributes = read_group(folder, path)
    return catalogue_from_arrays(arrays, attributes["entries"])
