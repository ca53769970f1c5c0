"""Checks and conversions of what the caller passes."""
