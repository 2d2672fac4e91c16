"""Translations, one file for each theorem. `routes` says how they are chained."""
