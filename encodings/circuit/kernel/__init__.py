"""The compiled kernel of the circuit engines: the graph, simulation and a small SAT solver."""
