"""The bit-blasted question as SMT-LIB, for z3."""
