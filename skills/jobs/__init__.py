"""Background work: leases on rows, the thread pools that run them, and periodic tasks."""
