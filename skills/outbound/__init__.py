"""Requests to addresses that operators configure: the guarded HTTP client, the MCP client, and their secrets."""
