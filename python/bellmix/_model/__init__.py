"""The library's model, and plain functions that make one or ask something of it."""
