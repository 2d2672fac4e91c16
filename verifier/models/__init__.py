"""Trained and compiled models: their one description, and the ways in and out."""
