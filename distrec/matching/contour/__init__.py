"""The outline cue, after Li and Hornegger.

Models become `templates`, whose segments are the `labels` of one `index`. The `screen` looks a scene's sites up there,
and `proposals` labels them by `relaxation`.
Points and directions are complex numbers, x + iy.
"""
