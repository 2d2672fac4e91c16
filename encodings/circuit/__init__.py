"""The two-way circuit: what one position computes from its letter and its neighbours."""
