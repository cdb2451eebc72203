"""The command line. It imports nothing numerical until a command runs, so that --help is quick."""

from farsighted.cli.app import main

__all__ = ["main"]
