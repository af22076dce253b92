"""What entrances call. An action holds the permission check, the transaction and the announcement."""
