"""Serves the catalogue over the Model Context Protocol. The client for other servers is in `skills.outbound`."""
