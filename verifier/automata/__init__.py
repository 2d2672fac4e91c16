"""Minimal DFAs over symbols and propositions. Nothing here knows an input language."""
