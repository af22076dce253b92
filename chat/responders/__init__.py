"""What conducts a turn. Each has `respond(run)`, which can be called again on a turn that it left part-way."""
