"""Many separate fits in one call."""
