"""PyTorch and starfree's transformers: load one as a module, run it, train it and save it."""

from starfree.core.errors import Error


class _TorchMissing(Error, ImportError):
    """An `ImportError` too, so that the usual guard of an optional import catches it."""


try:
    from starfree.models.importers.encoder import from_module
    from starfree.torch.batches import Batch
    from starfree.torch.initial import sinusoids
    from starfree.torch.transformer import Transformer
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise _TorchMissing(
        "starfree.torch needs PyTorch: install the extra starfree[torch]", name="torch"
    ) from None

__all__ = ["Batch", "Transformer", "from_module", "sinusoids"]
