"""Labels in other tools' formats, read as `evaluate.truth.Truth`. `reading.read_labels` is the way in."""
