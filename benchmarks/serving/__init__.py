"""Benchmarks of running servers. They start real processes with the tests' helpers."""
