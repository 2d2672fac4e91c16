"""The algebra of a DFA: its counters, and its cascade decomposition."""
