"""Estimation from a log of past decisions."""
