"""Drawn palms, training, evaluation and reports."""
