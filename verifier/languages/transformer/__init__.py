"""Masked hard-attention transformers, from their weights, in exact arithmetic."""
