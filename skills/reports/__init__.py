"""The pages under /audit/, a module for each."""
