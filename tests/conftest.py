import logging

import pytest


@pytest.fixture(autouse=True)
def notes_reach_caplog(monkeypatch, caplog):
    """The command line takes distrec's logger for itself."""
    monkeypatch.setattr(logging.getLogger("distrec"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("distrec"), "propagate", True)
    caplog.set_level(logging.INFO, "distrec")
