"""Stage 2 and what follows it: conflicts, search, sampling, score and depth order; `matcher` joins all steps."""
