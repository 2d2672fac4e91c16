"""Random inputs of each kind as plain data, with their text and their meaning by the definitions.

Nothing here imports the rest of starfree, so that these meanings can judge its evaluators.
"""
