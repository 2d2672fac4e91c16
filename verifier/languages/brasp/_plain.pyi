from starfree.languages.brasp.builder import ProgramBuilder
from starfree.runtime.budget import Budget

def read_plain(builder: ProgramBuilder, body: str, budget: Budget) -> int:
    """Give the builder the plain lines at the start. Returns the offset of the first other line."""
