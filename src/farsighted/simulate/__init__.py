"""Estimate what a policy is worth by running it."""
