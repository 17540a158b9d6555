"""Readers that are too large to install for everyone."""

import importlib
from typing import Any

from distrec.inputs.samples import Refused


def reader(module: str, kind: str, package: str) -> Any:
    """Import a reader, or refuse the file with the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Refused(f"{kind} need one more package: pip install {package}") from error
