"""First-order logic over the positions of a word, FO[<], with propositions and MOD."""
