"""Solve by backing up blocks of states, wherever those are: recomputed, mapped, on a GPU or on a cluster."""
