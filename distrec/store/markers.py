"""A Zarr group's ``zarr.json``, which in a run is also the sign that the group is complete."""

import json
from collections.abc import Mapping
from typing import Any

MARKER = "zarr.json"

Attributes = dict[str, Any]


def marker_of(attributes: Mapping[str, Any]) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes}).encode()


def parse_marker(content: bytes | None) -> Attributes | None:
    """The attributes, or None if the marker is missing or cut short, as it can be after a power cut."""
    try:
        return dict(json.loads(content or b"")["attributes"])
    except (ValueError, KeyError, TypeError):
        return None
