"""Conversations: turns, their event log, and the responders that answer them."""
