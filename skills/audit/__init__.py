"""Audits: why a skill is unused or confused, and what to do about it."""
