"""The router: narrows the catalogue to what a message may want, and reads arguments from it."""
