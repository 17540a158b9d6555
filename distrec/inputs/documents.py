"""Settings files in YAML or JSON, with messages that name the file and the key."""

import difflib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import yaml

from distrec.core.errors import DistrecError
from distrec.inputs import files


class _Loader(yaml.SafeLoader):
    """Keeps keys as they are typed, since a model may be called ``007`` or ``no``, and refuses one given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


def _number_or_text(loader: _Loader, node: yaml.ScalarNode) -> Any:
    """YAML 1.1 reads a range ``1:2`` or a time ``4:00:00`` as a number in base 60, and ``010`` as eight."""
    if ":" in node.value:
        return node.value
    if node.tag.endswith(":float"):
        return loader.construct_yaml_float(node)
    return int(node.value) if node.value.isdecimal() else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _number_or_text)
_Loader.add_constructor("tag:yaml.org,2002:float", _number_or_text)
# YAML 1.1 also takes 1e-3 for text.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), "-+0123456789")


def read_document(location: files.Location, known: Collection[str] | None = None) -> dict[str, Any]:
    """Read a YAML or JSON file of keys and values, refusing any key that is not `known`."""
    url = files.absolute(location)
    data = files.read_bytes(url)
    try:
        document = json.loads(data) if files.suffix_of(url) == ".json" else yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DistrecError(f"{url}{line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise DistrecError(f"{url}: not readable as text; save it as UTF-8") from error
    except json.JSONDecodeError as error:
        raise DistrecError(f"{url}, line {error.lineno}: not valid JSON: {error.msg}") from error
    except ValueError as error:  # such as a date that does not exist
        raise DistrecError(f"{url}: {error}") from error
    return checked_keys(document, known, url)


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
