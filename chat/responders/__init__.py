"""The responders, which answer a turn. Each has `respond(attempt)`, which can resume a turn that it left part-way."""
