"""The account of one candidate, or of a place that has none."""

import numpy as np

from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR, SMALLEST_OBJECT_PX
from distrec.explain.candidates import Searched
from distrec.explain.picture import parts_of
from distrec.explain.reasons import reasons
from distrec.likelihood.candidates import WEIGHT
from distrec.recognition.energy import FORBIDDEN
from distrec.recognition.explanation import runners_up, score_inputs
from distrec.recognition.reporting import RUNNER_UP_NATS
from distrec.recognition.score import odds_of_scene

SURE_SCORE = 0.95  # nothing is said to have lowered a score that reaches this
NOTABLE_NATS = 1.0  # of what the scene's other instances or the model's calibration take off
MAX_OTHERS = 3


def account_of(searched: Searched, candidate: int) -> list[str]:
    """Lines that say what became of a candidate, and why."""
    explanation, instance, cells = searched.explanation, searched.instance(candidate), searched.cells(candidate)
    weights = np.bincount(parts_of(cells).ravel(), cells[..., WEIGHT].ravel(), 3)
    found, contradicted, hidden = weights / max(weights.sum(), 1e-9)
    lines = [
        f"{_named(searched, candidate)} {_fate(searched, candidate)}.",
        f"Of the model, {found:.0%} was found, {contradicted:.0%} contradicted and {hidden:.0%} hidden or absent.",
    ]
    if searched.is_counter_example(candidate) or (instance and instance.score >= SURE_SCORE):
        return lines
    flaws = reasons(explanation.candidates.measures[candidate : candidate + 1])
    if explanation.solution.exists[candidate]:
        flaws += _in_the_scene(searched, candidate)
    return lines + (["What lowered its score:", *(f"  - {flaw}" for flaw in flaws)] if flaws else [])


def others_here(searched: Searched, candidates: list[int], chosen: int) -> list[str]:
    """The best candidate of each other model at a place."""
    best = {searched.model(one): one for one in reversed(candidates) if not searched.is_counter_example(one)}
    best.pop(searched.model(chosen), None)
    others = sorted(best.values(), key=candidates.index)[:MAX_OTHERS]
    lines = [f"  - {_named(searched, one)} {_fate(searched, one)}" for one in others]
    return ["Also proposed here (--model NAME explains one):", *lines] if lines else []


def nothing_proposed(searched: Searched, x: float, y: float, model: str | None) -> list[str]:
    """What may have kept an object from being proposed at all."""
    search, what = searched.matcher.search, f"No {model}" if model else "Nothing"
    left, top, width, height = search.region or (0, 0, np.inf, np.inf)
    if not (left <= x < left + width and top <= y < top + height):
        return [f"{what} was proposed at {x:.0f},{y:.0f}, which is outside the run's --region."]
    causes = [
        "it looks unlike every view of its model: mark it as a miss in the report, and 'distrec learn' adds it",
        "its size is outside --scale {:g}:{:g}".format(*search.scale)
        if search.scale
        else f"it is under {SMALLEST_OBJECT_PX:g} px across, and needs --scale",
        *(["it is turned beyond --angle {:g}:{:g}".format(*search.angle)] if search.angle else []),
        *([] if search.mirror else ["it lies flipped over, and needs --mirror"]),
    ]
    return [
        f"{what} was proposed at {x:.0f},{y:.0f}. If an object is there, perhaps",
        *(f"  - {one}" for one in causes),
    ]


def _named(searched: Searched, candidate: int) -> str:
    x, y = searched.shapes[candidate].centroid
    kind = "a counter-example of " if searched.is_counter_example(candidate) else ""
    return f"{kind}{searched.model(candidate)} at {x:.0f},{y:.0f}"


def _fate(searched: Searched, candidate: int) -> str:
    exists = searched.explanation.solution.exists
    if instance := searched.instance(candidate):
        own = searched.matcher.catalogue[searched.reference(candidate).entry].min_score
        threshold = searched.min_score or own or DEFAULT_MIN_SCORE
        if instance.score >= threshold:
            return f"is reported, with a score of {instance.score:.2f}"
        return f"scores {instance.score:.2f}, which is under the threshold of {threshold:g}"
    if exists[candidate] and searched.is_counter_example(candidate):
        return "fits best, so nothing is reported there"
    # One that is too weak by itself has lost only to another reading of the same object.
    is_viable = searched.explanation.energy.gains[candidate] > 0
    winners = [one for one in searched.opponents(candidate, 0 if is_viable else FORBIDDEN / 2).tolist() if exists[one]]
    if winners and not exists[candidate]:
        return f"lost its place to {_named(searched, winners[0])}"
    return f"was proposed, but scores under {SCORE_FLOOR:g}"


def _in_the_scene(searched: Searched, candidate: int) -> list[str]:
    """What lowers an instance's score besides its own measures."""
    matcher, explanation, flaws = searched.matcher, searched.explanation, []
    row = int(np.searchsorted(explanation.instances, candidate))
    rivals, leads = runners_up(explanation, matcher.models)
    if leads[row] < RUNNER_UP_NATS:
        flaws.append(f"{searched.model(int(rivals[row]))} fits about as well")
    inputs = score_inputs(explanation, matcher.models, matcher.units)
    models = matcher.models[explanation.candidates.reference[explanation.instances]]
    plain = odds_of_scene(inputs, models, matcher.search.params)[row]
    if explanation.alone[candidate] - plain > NOTABLE_NATS:
        opponents = [one for one in searched.opponents(candidate).tolist() if explanation.solution.exists[one]]
        flaws.append(
            f"{_named(searched, opponents[0])} claims some of the same pixels"
            if opponents
            else "it compares badly with the scene's other instances"
        )
    if plain - matcher.log_odds(explanation)[row] > NOTABLE_NATS:
        flaws.append("the model's calibration, from 'distrec learn', counts against it")
    return flaws
