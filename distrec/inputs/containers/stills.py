"""Picture files in archives."""

import io
from functools import cached_property

from distrec.core.arrays import Pixels
from distrec.inputs import images, samples
from distrec.inputs.containers.parts import Sheet
from distrec.inputs.containers.sampling import Sampling
from distrec.inputs.containers.sources import Source
from distrec.inputs.tiff_planes import Planes, planes_of


class Still:
    def __init__(self, source: Source) -> None:
        self._data = source.read(0, source.size)

    def sheets(self, sampling: Sampling) -> list[Sheet]:
        """Asked only of a TIFF. One that cannot be opened has one picture, and reading that gives the cause."""
        try:
            pages = list(self._planes.by_number)
        except Exception:
            pages = [0]
        return [Sheet(None)] if pages == [0] else list(map(Sheet, pages))

    def pixels(self, sheet: Sheet) -> Pixels:
        return samples.flattened(images.channels_in(io.BytesIO(self._data), lambda: self._planes.numbered(sheet.page)))

    def size(self, sheet: Sheet) -> tuple[int, int]:
        return images.size_in(io.BytesIO(self._data), lambda: self._planes.numbered(sheet.page))

    @cached_property
    def _planes(self) -> Planes:
        return planes_of(io.BytesIO(self._data))
