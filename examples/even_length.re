# An even number of a's, and nothing else. It is not star-free, so a transformer needs positions.
alphabet a

(a a)*
