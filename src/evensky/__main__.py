"""`python -m evensky` is the `evensky` command."""

from evensky.cli import main

if __name__ == "__main__":
    main()
