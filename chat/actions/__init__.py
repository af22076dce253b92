"""What a person may do with conversations. An action holds the permission check and the transaction."""
