"""LTL on finite words."""
