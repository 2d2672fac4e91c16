"""Settings of the writing of certificates. The auditor has none."""

from typing import NamedTuple


class CertificateSettings(NamedTuple):
    """The methods that can write a certificate take turns, and the first to finish does."""

    winner_weight: float = 4  # times the time of the others, for the method that proved the claim
    patience: float = 3  # times as long as the first proof took; after that its favour ends
    gate_tracks: int = 4  # in a chain of automata, a gate that reads more tracks gets its own
    max_chain_size: int = 8_000_000  # states and nodes, in all the automata of the chains
