"""The model client: any OpenAI-compatible endpoint, behind one blocking call."""
