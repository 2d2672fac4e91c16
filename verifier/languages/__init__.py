"""The input languages. Each has terms, a reader, a printer and a plain evaluator."""
