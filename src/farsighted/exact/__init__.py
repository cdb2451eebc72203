"""Solvers that propose values, and the checker that proves them."""
