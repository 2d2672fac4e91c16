"""The automaton engine: the minimal DFA of each side, and a search of their product."""
