"""Whether each scene holds what it should."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from distrec.core.errors import DistrecError
from distrec.evaluate.expected import Allowed, Expected, Kit, key_of
from distrec.results.detections import Detections, check_min_score
from distrec.store.reader import Run

NONE = Allowed(0, 0)


@dataclass(frozen=True)
class Verdict:
    """How one scene differs from what was expected."""

    scene: str
    passed: bool
    missing: dict[str, int] = field(default_factory=dict)  # how many too few, by model
    extra: dict[str, int] = field(default_factory=dict)
    strangers: int | None = None  # None where the background is not plain
    defective: dict[str, int] = field(default_factory=dict)
    unchecked: str = ""  # why it could not be compared


def check(
    run: Run,
    expected: Expected,
    *,
    min_score: float | None = None,
    allow_strangers: bool = False,
    max_defect: float | None = None,
) -> Iterator[Verdict]:
    """Judge every scene that the run or the table has. One that cannot be compared does not pass.

    The arguments are the options of ``distrec check``.
    """
    check_min_score(min_score)
    if max_defect is not None and not 0 <= max_defect <= 1:
        raise DistrecError(f"--max-defect is a share of an object's area, from 0 to 1, not {max_defect:g}")
    unseen = dict.fromkeys(expected.by_scene)
    for record in run:
        name = record.ref.name
        kit = expected.by_scene.get(key_of(name), expected.for_all)
        unseen.pop(key_of(name), None)
        if kit is None:
            yield Verdict(name, False, unchecked="the table has no row for it")
        elif record.status != "done":
            yield Verdict(name, False, unchecked=record.error or "it is still pending")
        else:
            yield _verdict(run.detections(record, min_score), kit, allow_strangers, max_defect)
    for name in unseen:
        yield Verdict(name, False, unchecked="the run has no such scene")


def _verdict(detections: Detections, kit: Kit, allow_strangers: bool, max_defect: float | None) -> Verdict:
    found = Counter(model for model, _ in detections.models_and_scores())
    missing = {model: least - found[model] for model, (least, _) in kit.items() if found[model] < least}
    over = {model: count - kit.get(model, NONE).most for model, count in sorted(found.items())}
    extra = {model: int(count) for model, count in over.items() if count > 0}
    defective: Counter[str] = Counter()
    if max_defect is not None:
        defective.update(one.model for one in detections if max(one.missing or 0, one.extra or 0) > max_defect)
    strangers = detections.stranger_count
    passed = not (missing or extra or defective or (strangers and not allow_strangers))
    return Verdict(detections.scene, passed, missing, extra, strangers, dict(defective))
