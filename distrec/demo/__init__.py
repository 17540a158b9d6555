"""Li and Hornegger's experiment: eight jigsaw models, and scenes of turned, scaled and overlapping pieces."""

from pathlib import Path

JIGSAW_SET = Path(__file__).parent / "jigsaw"  # made by datasets/make.py; it lies here so that a wheel holds it
