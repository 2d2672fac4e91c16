"""Writing a B-RASP program while asking which combinations of its vectors can occur.

The translations from hard attention, from nearly hard attention and from Tracr all work this way:
they split on cases, and drop those that cannot occur. `draft.py` answers for words of any length,
and `bounded.py` for words up to some length, where it can also count.
"""
