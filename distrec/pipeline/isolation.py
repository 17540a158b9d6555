"""Scenes that were under way when a process died, done again in a process of their own.

Several scenes are under way at any time, and the cause may have been none of them. A child that is given one scene
at a time shows which, if any, is to blame.
"""

import threading
import time
from collections.abc import Sequence

from distrec.core.errors import DistrecError
from distrec.pipeline.children import Child
from distrec.pipeline.ledger import Ledger
from distrec.pipeline.work import Item, Job, Tally

_one_child = threading.Lock()  # each holds a copy of the library


def run_isolated(job: Job, items: Sequence[Item]) -> Tally:
    """Do and commit scenes, replacing the child whenever one kills it."""
    ledger, tally, waiting = Ledger(job), Tally(), list(reversed(items))
    with _one_child:
        while waiting:
            with Child() as child:
                if refusal := child.prepare(job):
                    raise DistrecError(f"cannot start a process to try scenes one at a time: {refusal.error}")
                while waiting and child.poll() is None:
                    item, started = waiting.pop(), time.perf_counter()
                    outcome = child.do(item)
                    ledger.add(item.ref, outcome)
                    tally = tally.plus(Tally.of(outcome, time.perf_counter() - started))
    ledger.commit()
    return tally
