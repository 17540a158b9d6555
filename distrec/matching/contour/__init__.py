"""The outline cue, after Li and Hornegger.

A scene goes through `edges`, `curves` and `sites` (together: `features`). Models become `templates`, whose segments
are the `labels` of one `index`. Then come `screen`, `matching` (Stage 1, with `fit`) and `support` (for Stage 2).
Points and directions are complex numbers, x + iy.
"""
