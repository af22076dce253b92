"""Flows: skills made of other skills, in an order that code decides."""
