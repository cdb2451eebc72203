"""Readable rules and what-ifs."""
