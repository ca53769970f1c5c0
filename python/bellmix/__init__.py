"""Gaussian mixtures, fast and exact."""
