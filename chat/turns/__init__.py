"""A turn's state: its lifecycle, rounds of calls, history and open questions."""
