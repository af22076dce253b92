"""The REST routes for the catalogue, calls and audits."""
