"""What the names of a model's token ids say about its outputs."""

from collections.abc import Sequence

from starfree.core.options import UNUSED_TOKEN


def output_tokens(tokens: Sequence[str]) -> list[str]:
    """The outputs of a model with one for each token. EOS is first: it accepts where it may end."""
    return sorted((token for token in tokens if token != UNUSED_TOKEN), key=lambda t: t != "EOS")
