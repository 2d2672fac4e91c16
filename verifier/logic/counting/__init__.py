"""Counter machines, the normal form of counting programs, and their configurations."""
