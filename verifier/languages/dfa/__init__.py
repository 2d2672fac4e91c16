"""Deterministic automata, as JSON with the field names of automata-lib."""
