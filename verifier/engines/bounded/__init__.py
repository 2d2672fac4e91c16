"""Bounded model checking: the problem as clauses, one length after another."""
