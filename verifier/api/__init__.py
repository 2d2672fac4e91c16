"""The public calls: the three checks, `convert`, `classify`, `run` and `info`."""
