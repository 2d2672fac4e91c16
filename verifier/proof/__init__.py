"""Certificates: `writer` makes them with the engines, and `auditor` checks them without."""
