"""Translations, one file or folder for each theorem. `routes` says how they are chained."""
