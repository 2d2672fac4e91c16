"""The arithmetics in which the one forward pass can be run."""
