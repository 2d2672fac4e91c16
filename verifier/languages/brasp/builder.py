"""What the two notations of B-RASP share: names, markers, and where `j` may be read."""

from __future__ import annotations

from starfree.core.errors import suggestion
from starfree.core.names import MARKERS, spelled
from starfree.core.options import Options
from starfree.languages.brasp.program import Operation, Program
from starfree.languages.brasp.scope import SCOPE_HEADERS
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import Token
from starfree.languages.syntax.source import Source

HEADERS = ("alphabet", "props", "at", "output", *SCOPE_HEADERS)


class ProgramBuilder(TermBuilder):
    def __init__(self, source: Source, headers: Headers, options: Options) -> None:
        super().__init__(source, headers, options)
        self.operations: list[Operation] = []
        self.visible: dict[str, int] = {}
        self.markers: set[str] = set()
        self.headers = headers
        self._attending = False
        self._symbols: dict[tuple[str, str], int] = {}  # by spelling and variable

    def program(self) -> Program:
        if not self.operations:
            hint = "a program needs a line such as `Y(i) := Q_a(i)`"
            raise self.source.error(0, "the program defines no vector", hint)
        self.markers.update(item.name for item in self.declared if item.name in MARKERS)
        at = self.headers.single("at", ("first", "last"))
        outputs = self._outputs()
        return Program(
            self.vocabulary(),
            self.terms,
            tuple(self.operations),
            outputs[0] if outputs else None,
            bos="BOS" in self.markers,
            eos="EOS" in self.markers,
            at=at.name if at else None,
            other_outputs=tuple(outputs[1:]),
        )

    def _outputs(self) -> list[int]:
        vectors = {operation.name: index for index, operation in enumerate(self.operations)}
        outputs: dict[str, int] = {}
        for name, offset in self.headers.every("output"):
            if name not in vectors:
                message = f"the output {spelled(name)} is not defined"
                raise self.source.error(offset, message, suggestion(name, vectors))
            if name in outputs:
                raise self.source.error(offset, f"{spelled(name)} is already an output")
            outputs[name] = vectors[name]
        return list(outputs.values())

    def add(self, operation: Operation) -> None:
        self.visible[operation.name] = len(self.operations)
        self.operations.append(operation)
        self.leave_attention()

    def enter_attention(self, tie: Token) -> Token:
        self._attending = True
        return tie

    def leave_attention(self) -> None:
        self._attending = False

    def variable(self, token: Token, name: str) -> str:
        if name not in ("i", "j"):
            raise self.error(token, f"the positions are i and j, not {name}")
        if name == "j" and not self._attending:
            message = "j can be read only in the score and the value of an attention"
            raise self.error(token, message, "a default or a position-wise operation reads i")
        return str(name)

    def symbol(self, token: Token, symbol: str, variable: str) -> int:
        if symbol in MARKERS:
            self.markers.add(symbol)
            return self.terms.atom("marker", symbol, variable)
        self.mention(symbol, token)
        return self.terms.atom("symbol", symbol, variable)

    def lookup(self, token: Token, name: str, variable: str) -> int:
        """The newest vector of that name, else a symbol, else a proposition."""
        if name in self.visible:
            return self.terms.atom("vector", self.visible[name], variable)
        if name.startswith("Q_") and name != "Q_":
            if (name, variable) not in self._symbols:
                symbol = self.unquoted(token, name[2:])
                self._symbols[name, variable] = self.symbol(token, symbol, variable)
            return self._symbols[name, variable]
        if (prop := self.unquoted(token, name)) in self.props:
            return self.terms.atom("prop", prop, variable)
        hint = suggestion(name, [*self.props, *reversed(self.visible)]) or (
            "a line reads only the vectors above it; `props` declares a proposition"
        )
        raise self.error(token, f"{name} is not defined", hint)
