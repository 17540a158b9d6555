"""A run's results in other tools' formats. `formats.export` is the way in."""
