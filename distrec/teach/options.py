"""The defaults of teaching. The command line reads this file, so it imports nothing heavy."""

SHOWN_SCENES = 40  # enough to meet most objects, and written in seconds
VIEWS = 3  # of each class; every view costs as much time as a model
