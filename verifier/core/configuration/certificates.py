"""Settings of the writing of certificates. The auditor has none."""

from typing import NamedTuple


class CertificateSettings(NamedTuple):
    """They bound the chains of automata. Past that, another method writes the certificate."""

    gate_tracks: int = 4  # in a chain of automata, a gate that reads more tracks gets its own
    max_chain_size: int = 8_000_000  # states and nodes, in all the automata of the chains
