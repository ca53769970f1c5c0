"""Mixtures in PyTorch. It is optional, so these modules are imported only when they are used."""
