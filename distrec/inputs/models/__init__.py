"""Reading models: their files, their settings, and the object in each picture."""
