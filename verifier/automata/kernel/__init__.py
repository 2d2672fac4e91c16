"""The compiled kernel: DFAs whose transitions are multi-terminal BDDs."""
