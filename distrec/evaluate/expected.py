"""How many of each model a scene should hold: one kit for all scenes, or a table by scene."""

import csv
import difflib
import io
import math
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from distrec.core.errors import DistrecError
from distrec.evaluate.truth import plain_name
from distrec.inputs import files
from distrec.inputs.documents import read_document
from distrec.results.table import as_text

PASSED_OVER = ("status", "strangers", "time_s")  # of ``export --format counts``, whose file can be the expectation
_RANGE = re.compile(r"(\d*):(\d*)")


class Allowed(NamedTuple):
    """A range of counts, ends included."""

    least: int
    most: float


Kit = dict[str, Allowed]
"""By model. There should be none of a model that it leaves out."""


class Expected(NamedTuple):
    """What a file expects."""

    for_all: Kit | None
    by_scene: dict[str, Kit]  # by `key_of` the scene's name


def key_of(name: str) -> str:
    """One spelling for a name, and for its cell in a table of distrec's."""
    return as_text(plain_name(name))


def read_expected(location: files.Location, models: Collection[str]) -> Expected:
    """Read a kit from YAML or JSON, or kits from CSV. Every name must be one of `models`."""
    url, known = files.absolute(location), {key_of(model): model for model in models}
    if files.suffix_of(url) not in (".csv", ".tsv"):
        counts = read_document(url)
        if not counts:
            raise DistrecError(f"{url}: it is empty; expected lines such as 'washer: 2'")
        return Expected(
            {_model(name, known, url): _allowed(count, f"{url}, {name}") for name, count in counts.items()}, {}
        )

    header, rows = _read_table(url)
    has_scenes = header[0].lower() == "scene"
    columns = {
        column: _model(name, known, url)
        for column, name in enumerate(header)
        if column >= has_scenes and (name not in PASSED_OVER or name in known)
    }
    if len(set(columns.values())) < len(columns):
        raise DistrecError(f"{url}: a model has two columns")
    kits: dict[str, Kit] = {}
    for line, row in rows:
        where = f"{url}, line {line}"
        if len(row) != len(header):
            raise DistrecError(f"{where}: expected {len(header)} cells as in the header, not {len(row)}")
        if kits and not has_scenes:
            raise DistrecError(f"{url}: a table of several rows needs 'scene' as its first column")
        if key_of(row[0]) in kits:
            raise DistrecError(f"{where}: the scene {row[0]} has a row already")
        kits[key_of(row[0])] = {model: _allowed(row[at] or 0, f"{where}, {model}") for at, model in columns.items()}
    return Expected(None, kits) if has_scenes else Expected(next(iter(kits.values())), {})


def _read_table(url: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the rows that are not blank, each with its line's number."""
    try:
        text = files.read_bytes(url).decode("utf-8-sig")
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=text.partition("\n")[0].count))
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if any(row)]
    except (UnicodeDecodeError, csv.Error) as error:
        raise DistrecError(f"{url}: not readable as a table; save it as CSV in UTF-8") from error
    if len(rows) < 2:
        raise DistrecError(f"{url}: expected a header that names the models, and rows of counts")
    return rows[0][1], rows[1:]


def _model(name: str, known: dict[str, str], url: str) -> str:
    if key_of(name) not in known:
        near = difflib.get_close_matches(name, known.values(), n=1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise DistrecError(f"{url}: the run has no model called {name!r}{hint}")
    return known[key_of(name)]


def _allowed(count: Any, where: str) -> Allowed:
    text = ":" if count == "any" else str(count).removesuffix(".0")
    if span := _RANGE.fullmatch(text if ":" in text else f"{text}:{text}" if text else ""):
        allowed = Allowed(int(span[1] or 0), int(span[2]) if span[2] else math.inf)
        if allowed.least <= allowed.most:
            return allowed
    raise DistrecError(f"{where}: expected a count, a range such as 2:4, or any, not {count!r:.60}")
