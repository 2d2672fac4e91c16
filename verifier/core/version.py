"""The version of starfree."""

VERSION = "0.1.0"
