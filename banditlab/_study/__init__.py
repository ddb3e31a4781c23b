"""A grid of environments, learners and seeds: planned, checked, run and kept."""
