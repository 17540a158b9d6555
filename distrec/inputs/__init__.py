"""Finding and decoding what users bring: scenes, models and settings files."""
