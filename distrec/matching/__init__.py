"""Stage 1: the proposers, which suggest where each model may lie, and the refinement of their poses."""
