"""Cases: messages with the skills that they should lead to, and what becomes of them."""
