"""Checks the catalogue: cases, previews of edits, lint, and what staff may see of users' messages."""
