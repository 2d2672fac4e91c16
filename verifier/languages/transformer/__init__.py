"""Transformers from their weights: the file format, the layers, and their plain evaluation."""
