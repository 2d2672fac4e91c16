"""A hand-made transformer that tests vary."""

import numpy as np

import starfree
from starfree.fuzz.inputs.models import Model


def loaded(model):
    return starfree.parse(bytes(model), "transformer")


def previous_is_a(metadata=(), **tensors):
    """Coordinate 0 says `a`, and the head copies it to coordinate 1 from the previous position."""
    head = {"query": [[0, 0]], "key": [[1, 0]], "value": [[1, 0]], "out": [[0], [1]]}
    arrays = {f"layers.0.heads.0.{part}.weight": rows for part, rows in head.items()}
    arrays |= {"embedding.weight": [[1, 0], [0, 0]], "output.weight": [[0, 1]]}
    arrays |= {name.replace("_", "."): rows for name, rows in tensors.items()}
    layers = [{"heads": [{"mask": "j<i", "tie": "rightmost"}]}]
    about = {"format": 1, "alphabet": ["a", "b"], "accept": ">0", "layers": layers} | dict(metadata)
    typed = {
        k: np.asarray(v, getattr(v, "dtype", float)) for k, v in arrays.items() if v is not None
    }
    return Model("ab", "", about, typed)
