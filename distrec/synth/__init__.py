"""Generated models, and labelled scenes of any models."""
