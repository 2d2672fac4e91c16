"""B-RASP (Angluin, Chiang and Yang, arXiv 2310.13897)."""
