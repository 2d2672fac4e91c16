# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""A shortcut through the plain lines with which a B-RASP text begins.

Large programs are written by other programs, in a small part of the notation: ASCII names, one
Boolean operation a line, and the usual signs. This reads that part by recursive descent, and makes
exactly the terms that brasp.lark makes. It stops before the first line that has anything else, or a
mistake. The grammar goes on from there, so it alone defines the language and words the errors.
"""

cimport cython

from starfree.core.errors import InputError
from starfree.languages.brasp.program import MASKS, Attention, Operation
from starfree.languages.syntax.scanner import Token
from starfree.languages.terms import Node

cdef enum:
    DEEPEST = 100  # brackets and negations, each of which takes some of the C stack
    TERMS_PER_POLL = 4096

cdef object new_tuple = tuple.__new__  # a named tuple's own constructor is Python code
cdef tuple AT_I = ("i",), AT_J = ("j",), MASK_NAMES = tuple(MASKS)


class NotPlain(Exception):
    """The grammar must read this line."""


def read_plain(builder, str body not None, budget):
    cdef Reader reader = Reader(builder, body, budget)
    cdef Py_ssize_t done = 0
    try:
        while done < len(body):
            reader.line()
            done = min(reader.at, len(body))
    except (NotPlain, InputError):
        builder.leave_attention()
    return done


@cython.final
cdef class Reader:
    cdef object builder, budget
    cdef str text
    cdef Py_ssize_t at, size
    cdef list nodes, operations
    cdef dict index, visible
    cdef dict inputs  # the terms of symbols and propositions, by name and variable
    cdef bint attending
    cdef int fuel

    def __cinit__(self, builder, str text, budget):
        self.builder, self.budget, self.text, self.size = builder, budget, text, len(text)
        self.nodes, self.index = builder.terms.nodes, builder.terms._index
        self.operations, self.visible, self.inputs = builder.operations, builder.visible, {}

    cdef inline Py_UCS4 ahead(self, Py_ssize_t distance):
        return self.text[self.at + distance] if self.at + distance < self.size else "\n"

    cdef inline Py_UCS4 peek(self):
        """The next character that is not a space."""
        while self.ahead(0) == " ":
            self.at += 1
        return self.ahead(0)

    cdef inline bint take(self, str sign):
        cdef Py_ssize_t k
        self.peek()
        for k in range(len(sign)):
            if self.ahead(k) != sign[k]:
                return False
        self.at += len(sign)
        return True

    cdef inline int expect(self, str sign) except -1:
        if not self.take(sign):
            raise NotPlain
        return 0

    cdef inline int tick(self) except -1:
        self.fuel -= 1
        if self.fuel < 0:
            self.fuel = TERMS_PER_POLL
            self.budget.check()
        return 0

    cdef bint line_ends(self):
        """If it does, this goes on to the next."""
        if self.peek() == "#" and (self.at == 0 or self.text[self.at - 1] in " \n"):
            while self.ahead(0) != "\n":
                self.at += 1
        if self.ahead(0) != "\n":
            return False
        self.at += 1
        return True

    cdef int line(self) except -1:
        self.tick()
        if self.line_ends():
            return 0
        cdef Py_ssize_t start = self.at
        name, attention = self.name(), None
        if self.variable() is not AT_I:
            raise NotPlain
        if self.line_ends():
            self.builder.declare(Token("ATOM", name + "(i)", start))
            return 0
        self.expect(":=")
        tie = self.tie()
        if tie is None:
            value = self.formula(0)
        else:
            for mask in MASK_NAMES:
                if self.take(mask):
                    break
            else:
                raise NotPlain
            self.expect(",")
            self.attending = True
            score = self.formula(0)
            self.expect("]")
            value = self.formula(0)
            self.expect(":")
            self.attending = False
            attention = new_tuple(Attention, (tie, mask, score, self.formula(0)))
        if not self.line_ends():
            raise NotPlain
        self.visible[name] = len(self.operations)
        self.operations.append(new_tuple(Operation, (name, value, attention)))
        return 0

    cdef str tie(self):
        """With its bracket. None if the operation is no attention."""
        cdef Py_ssize_t start = self.at
        tie = "rightmost" if self.take("rightmost") else "leftmost" if self.take("leftmost") else None
        if tie is not None and self.take("["):
            return tie
        self.at = start
        return None

    cdef str name(self):
        cdef Py_ssize_t start = self.at
        while in_name(self.ahead(0)):
            self.at += 1
        if self.at == start or self.text[start] <= "9" or self.text[self.at - 1] == "_":
            raise NotPlain  # after `Q_` a bracket may be the symbol
        return self.text[start : self.at]

    cdef tuple variable(self):
        cdef Py_UCS4 letter = self.ahead(1)
        if self.ahead(0) != "(" or self.ahead(2) != ")" or letter not in "ij":
            raise NotPlain
        self.at += 3
        return AT_I if letter == "i" else AT_J

    cdef object term(self, str op, tuple operands, label=None, tuple variables=()):
        self.tick()
        node = new_tuple(Node, (op, operands, label, variables))
        found = self.index.setdefault(node, len(self.nodes))
        if found == len(self.nodes):
            self.nodes.append(node)
        return found

    cdef object formula(self, int depth):
        left = self.disjunction(depth)
        op = "iff" if self.take("<->") else "implies" if self.take("->") else None
        return left if op is None else self.term(op, (left, self.disjunction(depth)))

    cdef object disjunction(self, int depth):
        left = self.difference(depth)
        while self.take("|"):
            left = self.term("or", (left, self.difference(depth)))
        return left

    cdef object difference(self, int depth):
        left = self.conjunction(depth)
        while self.take("^"):
            left = self.term("xor", (left, self.conjunction(depth)))
        return left

    cdef object conjunction(self, int depth):
        left = self.unary(depth)
        while self.take("&"):
            left = self.term("and", (left, self.unary(depth)))
        return left

    cdef object unary(self, int depth):
        cdef Py_UCS4 first = self.peek()
        if depth > DEEPEST:
            raise NotPlain
        if self.take("!"):
            return self.term("not", (self.unary(depth + 1),))
        if self.take("("):
            inner = self.formula(depth + 1)
            self.expect(")")
            return inner
        if first in "01" and not in_name(self.ahead(1)):
            self.at += 1
            return <int>(first == "1")
        return self.atom()

    cdef object atom(self):
        cdef Py_ssize_t start = self.at
        name, variables = self.name(), self.variable()
        if variables is AT_J and not self.attending:
            raise NotPlain
        operation = self.visible.get(name)
        if operation is not None:
            return self.term("vector", (), operation, variables)
        found = self.inputs.get((name, variables))
        if found is None:
            token = Token("ATOM", self.text[start : self.at], start)
            if not name.startswith("Q_") and name not in self.builder.props:
                raise NotPlain
            found = self.inputs[name, variables] = self.builder.lookup(token, name, variables[0])
        return found


cdef inline bint in_name(Py_UCS4 c) noexcept:
    return "a" <= c <= "z" or "A" <= c <= "Z" or "0" <= c <= "9" or c == "_"
