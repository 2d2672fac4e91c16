"""Weights in other tools' formats. An importer only renames and reshapes tensors."""
