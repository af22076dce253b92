"""The REST routes for the catalogue and for calls."""
