#!/usr/bin/env python
"""The same entry point as the installed `skilldesk` command."""

from config.cli import main

if __name__ == "__main__":
    main()
