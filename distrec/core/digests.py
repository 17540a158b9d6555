"""Short names for content."""

import hashlib
import json
from functools import cache
from pathlib import Path

from distrec.version import __version__

NAME_DIGITS = 20  # hexadecimal, so 80 bits: no two of a billion names are likely to be equal


def digest_of(*values: object) -> str:
    """Name a list of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:NAME_DIGITS]


@cache
def build_name() -> str:
    """The release and a hash of its source, since installs from two commits can carry one release number."""
    package = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for source in sorted(package.rglob("*.py")):
        digest.update(source.read_bytes())
    return f"{__version__}+{digest.hexdigest()[:8]}"
