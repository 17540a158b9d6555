"""File names for scenes and models that are valid, and distinct, on every common file system."""

import re
import unicodedata
from collections import Counter

from distrec.inputs.scenes.refs import NAME_SUFFIX, SceneRef

LONGEST_STEM_BYTES = 200  # a name may have 255, and numbers and a suffix are still to come
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*#\ud800-\udfff]|^[. ]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # Windows has no files of these names


class Stems:
    """Hands out file names without suffix. A name keeps its spelling where it can, and none is given twice."""

    def __init__(self) -> None:
        self._given: set[str] = set()
        self._clashes: Counter[str] = Counter()

    def for_scene(self, ref: SceneRef) -> str:
        """``a/b.jpg`` gives ``a__b``, ``c.tif#3`` gives ``c_3``, and ``d.png`` after ``d.jpg`` gives ``d_png``."""
        name = ref.name.replace("/", "__")
        stem = _safe(NAME_SUFFIX.sub("", name))
        return self.for_name(NAME_SUFFIX.sub(r"_\1", name) if _key(stem) in self._given else stem)

    def for_name(self, name: str) -> str:
        """The name itself, or with ``-2``, ``-3`` and so on if it is taken."""
        stem = wanted = _safe(name)
        while _key(stem) in self._given:
            self._clashes[wanted] += 1
            stem = f"{wanted}-{self._clashes[wanted] + 1}"
        self._given.add(_key(stem))
        return stem


def _safe(name: str) -> str:
    ending = name.encode(errors="replace")[-LONGEST_STEM_BYTES:].decode(errors="ignore")
    safe = _UNSAFE.sub("_", ending)
    return f"_{safe}" if not safe or _DEVICE.match(safe) else safe


def _key(stem: str) -> str:
    """What is left of a name on a file system that ignores case and how accents are composed."""
    return unicodedata.normalize("NFC", stem).casefold()
