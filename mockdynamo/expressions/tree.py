"""The tree that every front end builds. It names values by placeholder and never holds one."""

from typing import Literal

from msgspec import Struct

from mockdynamo.values import Value

Step = str | int
Values = dict[str, Value]
"""Canonical values, by placeholder."""

ALIASES = "#"  # no placeholder. Under it, the values of a renamed text hold the attribute that each alias stands for


class Path(Struct, frozen=True, gc=False):
    """An attribute's name, then map keys and list indexes."""

    steps: tuple[Step, ...]
    is_aliased: bool = False  # its first step is an alias: see `renaming`

    @property
    def attribute(self) -> str:
        return str(self.steps[0])

    def __str__(self) -> str:
        return f"[{', '.join(step if isinstance(step, str) else f'[{step}]' for step in self.steps)}]"


class Placeholder(Struct, frozen=True, gc=False):
    name: str


class Operation(Struct, frozen=True, gc=False):
    """An operator or a function, spelled as in expression text.

    Conditions: AND and OR (any number of operands), NOT, =, <>, <, <=, >, >=, BETWEEN, IN (the subject, then
    the choices), attribute_exists, attribute_not_exists, attribute_type, begins_with and contains.
    Their operands: size, and in PartiQL any condition. Operands of SET: +, -, if_not_exists and list_append.
    """

    operator: str
    operands: tuple["Node", ...]


Node = Path | Placeholder | Operation
Verb = Literal["SET", "REMOVE", "ADD", "DELETE"]


class Action(Struct, frozen=True, gc=False):
    """One change of an update. Only REMOVE has no operand."""

    verb: Verb
    path: Path
    operand: Node | None = None


def joined(operator: str, operands: list[Node]) -> Node:
    """The operands under AND or OR; a single one stands for itself."""
    return operands[0] if len(operands) == 1 else Operation(operator, tuple(operands))


def leaves(node: Node) -> list[Path | Placeholder]:
    """Every path and placeholder under `node`, as often as it occurs."""
    found = []
    pending = [node]
    for each in pending:
        if isinstance(each, Operation):
            pending += each.operands
        else:
            found.append(each)
    return found
