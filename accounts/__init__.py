"""People: roles, API tokens and one-time links."""
