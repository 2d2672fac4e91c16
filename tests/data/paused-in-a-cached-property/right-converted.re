alphabet a b c

([ac] ![])?a ![] | !(![] [ab] ![]) c
