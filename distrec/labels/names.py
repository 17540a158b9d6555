"""Which scene a label file belongs to, for the formats with one file per picture."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from distrec.core.errors import DistrecError
from distrec.evaluate.truth import plain_name
from distrec.export.names import Stems
from distrec.inputs.scenes.refs import SceneRef

LAYOUT_FOLDERS = {"images", "labels", "jpegimages", "annotations"}  # pictures and their labels differ in these


def scenes_of(paths: Sequence[Path], scenes: Sequence[SceneRef]) -> dict[Path, SceneRef]:
    """Match by the name without its suffix, or by the name that an export gave; among equals, by the folders."""
    by_stem: dict[str, dict[SceneRef, bool]] = defaultdict(dict)
    stems = Stems()
    for ref in scenes:
        if not ref.page_mark:
            by_stem[plain_name(Path(ref.name).stem)][ref] = False
        by_stem[plain_name(stems.for_scene(ref))][ref] = True
    claims: dict[SceneRef, list[tuple[int, Path]]] = defaultdict(list)
    for path in paths:
        named = by_stem.get(plain_name(path.stem), {})
        fits = {ref: (_shared_folders(path, Path(ref.url)), is_exported) for ref, is_exported in named.items()}
        best = [ref for ref, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1:
            raise DistrecError(f"{path} could be the labels of {best[0].name} or of {best[1].name}")
        if best:
            claims[best[0]].append((fits[best[0]][0], path))
    matched = {}
    for ref, claimants in claims.items():
        first, *others = sorted(claimants, reverse=True)
        if others and others[0][0] == first[0]:
            raise DistrecError(f"{first[1]} and {others[0][1]} could both be the labels of {ref.name}")
        matched[first[1]] = ref
    return matched


def _shared_folders(*paths: Path) -> int:
    """How many of the nearest folders have the same names."""
    folders = ([name for name in path.parent.parts[::-1] if name.lower() not in LAYOUT_FOLDERS] for path in paths)
    return len(list(takewhile(lambda names: names[0] == names[1], zip(*folders, strict=False))))
