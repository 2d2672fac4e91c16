"""Bit-blasting: one formula for all lengths up to n, which grows a position at a time."""
