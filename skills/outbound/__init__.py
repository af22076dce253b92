"""Requests to addresses that operators typed: the one door that they go through, and the secrets that they carry."""
