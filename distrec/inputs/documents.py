"""Settings files in YAML or JSON, with messages that name the file and the key."""

import difflib
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from distrec.core.errors import DistrecError


def read_document(path: str | os.PathLike[str], known: Collection[str] | None = None) -> dict[str, Any]:
    """Read a YAML or JSON file of keys and values, refusing any key that is not `known`."""
    try:
        return checked_keys(yaml.safe_load(Path(path).read_bytes()), known, str(path))
    except (OSError, yaml.YAMLError) as error:
        raise DistrecError(f"{path}: {error}") from error


def checked_keys(section: Any, known: Collection[str] | None, where: str) -> dict[str, Any]:
    """Return a document or one of its sections as a dictionary; `where` starts the message if it is refused."""
    if section is None:
        return {}
    if not isinstance(section, Mapping):
        raise DistrecError(f"{where}: expected lines of 'key: value', not {section!r:.60}")
    for key in section:
        if known is not None and key not in known:
            near = difflib.get_close_matches(str(key).lower(), known, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(known)}"
            raise DistrecError(f"{where}: unknown key {key!r}; {hint}")
    return dict(section)
