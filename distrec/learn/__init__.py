"""Fit the energies' parameters and the score to labelled scenes."""
