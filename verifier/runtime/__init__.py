"""Time, memory, and running work: in turns on one core, or in a child process under hard limits."""
