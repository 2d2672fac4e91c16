"""From paths and texts to `Spec`s and back, and the alphabet that several of them share."""
