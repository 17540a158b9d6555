"""What tables and pictures need of `Detections`, which offers them as its methods."""

from collections.abc import Iterator
from typing import Protocol

from distrec.core.arrays import Pixels
from distrec.core.findings import Catalogue
from distrec.results.instance import Instance
from distrec.results.regions import Region


class SceneInstances(Protocol):
    scene: str
    width: int
    height: int
    catalogue: Catalogue
    pixels: Pixels | None

    @property
    def strangers(self) -> tuple[Region, ...] | None: ...

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Instance]: ...

    def bottom_up(self) -> list[Instance]: ...
