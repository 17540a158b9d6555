import pytest

from tests.results.piles import findings_of, pile
from tests.results.runs import stored_run


@pytest.fixture
def run(tmp_path):
    outcomes = {"a.png": pile(), "b.png": findings_of([]), "c.png": "truncated", "d.png": None, "sub/a.png": pile()}
    return stored_run(tmp_path, outcomes)
