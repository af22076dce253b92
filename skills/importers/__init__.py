"""Reads skills from files, code and other services into definitions. For files, start at `formats`."""
