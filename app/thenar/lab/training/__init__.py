"""Fitting the encoders."""
