"""Translate a problem's Python into code that Numba compiles with exactly Python's meaning, or decline."""
