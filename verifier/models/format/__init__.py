"""starfree's own file format for weights."""
