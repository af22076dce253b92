"""The actions that the admin, the API and the commands call. Each has its own permission check and transaction."""
