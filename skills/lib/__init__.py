"""Small tools that know nothing of skills."""
