"""``python -m distrec``."""

from distrec.cli import main

if __name__ == "__main__":
    main()
