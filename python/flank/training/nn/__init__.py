"""Layers with their gradients, and the optimiser."""
