"""Finite models, their policies and their graphs."""
