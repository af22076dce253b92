"""The REST routes for conversations."""
