# Depth 2. `starfree convert dyck2.re --to re` writes it with no star.
alphabet l r

def flat := (l r)*;

(l <flat> r)*
