"""The Model Context Protocol: connections to other servers, and the catalogue as a server."""
