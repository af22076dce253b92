"""What the admin's and the audit's pages share."""
