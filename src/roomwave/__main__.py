"""Lets `python -m roomwave` stand for the `roomwave` command."""

from roomwave.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
