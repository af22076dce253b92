"""The pages of the chat and of a user's account, with a module for each."""
