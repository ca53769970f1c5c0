"""Tensor operations, alone or in graphs."""
