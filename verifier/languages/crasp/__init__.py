"""C-RASP: programs that count positions, and compare the counts."""
