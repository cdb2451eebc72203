"""`python -m farsighted`."""

from farsighted.cli import main

if __name__ == "__main__":
    main()
