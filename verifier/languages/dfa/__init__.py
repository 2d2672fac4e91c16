"""Finite automata, deterministic or not: in JSON, in AT&T's text format, and in HOA."""
