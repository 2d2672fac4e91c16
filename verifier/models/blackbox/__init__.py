"""Models that can only be asked about words."""
