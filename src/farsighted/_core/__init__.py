"""Errors, threads and the compiler: what every other package stands on."""
