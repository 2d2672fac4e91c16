"""The one way in for weights that other tools made.

An importer only renames and reshapes tensors, into the `parts` that `builder.assembled` takes. It
never folds one into another, so that float32 sees the sums that the owner's model does. Whatever
comes with a forward pass is checked against it by `agreement.agreeing`.
"""
