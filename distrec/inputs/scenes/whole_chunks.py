"""Zarr reads a chunk that is not there as the fill value, so a half-copied stack would seem to be empty."""

from typing import Any

import zarr
from zarr.storage import StorePath, WrapperStore


class _RefusingMissingChunks(WrapperStore[Any]):
    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        content = await super().get(key, prototype, byte_range)
        if content is None:
            raise ValueError(
                f"its chunk {key} is missing; copy it again or, if blank chunks were left out on purpose, "
                'give the array the attribute "sparse": true'
            )
        return content


def refusing_missing_chunks(array: Any) -> Any:
    """The same array, which raises ValueError instead."""
    return zarr.Array(zarr.AsyncArray(array.metadata, StorePath(_RefusingMissingChunks(array.store), array.path)))
