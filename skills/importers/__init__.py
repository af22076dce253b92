"""The ways in for skills that exist elsewhere."""
