"""Gets events and live text to a conversation's sockets."""
