"""Embedding models, and the index of the skills' vectors."""
