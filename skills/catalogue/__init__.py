"""The live catalogue: reading it, who may use it, and editing, merging and storing it."""
