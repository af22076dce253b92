"""The sample shop: an ordinary Django app that uses only Skilldesk's public API."""
