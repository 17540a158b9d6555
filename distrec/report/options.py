"""The report's defaults. The command line reads this file, so it imports nothing heavy."""

GALLERY_SCENES = 500  # more than anyone pages through, in a page of a few megabytes
