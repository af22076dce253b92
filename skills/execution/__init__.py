"""Runs calls. Start at `pipeline`, which every call goes through."""
