"""Regular expressions with complement and intersection."""
