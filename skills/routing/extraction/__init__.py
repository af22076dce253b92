"""Reads a skill's arguments from the words of a message, for direct mode."""
