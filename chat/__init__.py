"""Conversations: turns, their event log, and the responders that conduct them."""
