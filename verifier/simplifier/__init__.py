"""Makes a B-RASP program smaller, one proved step at a time.

The method is simulation-guided resubstitution, as logic synthesis knows it. The program is run on
sample words (`samples.py`, `simulation.py`), which suggest cheaper operations that have the same
values (`candidates.py`). None of that is trusted: an operation is replaced only once the engines
have proved the new one equal to it at every position of every word (`steps.py`). So each vector
keeps its meaning, and the search (`search.py`) can stop at any time.
"""
