"""DFAs as pictures, and in other tools' formats."""
