import logging
import os

import pytest

from distrec.core.threads import ONE_THREAD_EACH


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Before the workers start, so that they neither compile the same kernels twice nor compete for cores."""
    from distrec.pipeline.compiling import ensure_compiled

    os.environ.update(ONE_THREAD_EACH)
    ensure_compiled()


@pytest.fixture(autouse=True)
def notes_reach_caplog(monkeypatch, caplog):
    """The command line takes distrec's logger for itself."""
    monkeypatch.setattr(logging.getLogger("distrec"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("distrec"), "propagate", True)
    caplog.set_level(logging.INFO, "distrec")
