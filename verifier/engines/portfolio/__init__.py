"""Runs several engines on one problem, and takes the first answer."""
