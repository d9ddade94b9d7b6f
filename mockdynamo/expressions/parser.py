"""Expression text to tree.

A syntax error is raised where it is met. Any other fault is noted and parsing goes on, since AWS reports
the most basic kind of fault wherever it stands, and within a kind the first.
"""

import re
from enum import IntEnum
from string import ascii_letters
from typing import NoReturn

from mockdynamo.errors import ValidationError
from mockdynamo.expressions.operands import (
    CONDITION_FUNCTIONS,
    FUNCTIONS,
    MOST_OPERATORS,
    PREDICATES,
    TOO_MANY_OPERATORS,
    UPDATE_FUNCTIONS,
    Types,
    depends_on_contents,
    depth_fault,
    merge_fault,
    misplaced_fault,
    misuse_fault,
    operation_fault,
)
from mockdynamo.expressions.reserved import RESERVED_WORDS
from mockdynamo.expressions.tree import Action, Node, Operation, Path, Placeholder, Step, Verb, joined
from mockdynamo.limits import NESTING_LEVELS

GREATEST_INDEX = 2**31 - 1

_TOKEN = re.compile(r"[A-Za-z#:][A-Za-z0-9_]*|[1-9][0-9]*|<[>=]|>=|[^ \t\r\n]")
_END = "<EOF>"
_LETTERS = frozenset(ascii_letters)
_VERBS: dict[str, Verb] = {"SET": "SET", "REMOVE": "REMOVE", "ADD": "ADD", "DELETE": "DELETE"}
KEYWORDS = frozenset(["AND", "OR", "NOT", "BETWEEN", "IN", *_VERBS])
_COMPARATORS = frozenset(["=", "<>", "<", "<=", ">", ">="])


class _Fault(IntEnum):
    PARENTHESES = 1
    OPERATOR_COUNT = 2
    FUNCTION = 3
    RESERVED_WORD = 4
    SECTION = 5
    OPERAND = 6


class Parser:
    """Reads one text, by `condition`, `update` or `projection`."""

    def __init__(self, text: str, names: dict[str, str], types: Types, is_renamed: bool = False) -> None:
        self.tokens: list[str] = [*_TOKEN.findall(text), _END]
        self.content_checks: list[Operation] = []
        self.nested_attributes: set[str] = set()  # attributes that a path goes inside
        self._text = text
        self._names = names
        self._types = types
        self._is_renamed = is_renamed
        self._at = 0
        self._functions = CONDITION_FUNCTIONS
        self._operators = 0
        self._last_grouped: Node | None = None
        self._faults: dict[_Fault, str] = {}

    def condition(self) -> Node:
        """Open groups wait on a list rather than on the call stack, since 2,000 fit in an expression."""
        tokens = self.tokens
        groups: list[tuple[list[Node], list[Node], int]] = []
        alternatives: list[Node] = []
        terms: list[Node] = []
        negations = 0
        while True:
            while (word := tokens[self._at].upper()) in ("(", "NOT"):
                self._at += 1
                if word == "NOT":
                    negations += 1
                else:
                    groups.append((alternatives, terms, negations))
                    alternatives, terms, negations = [], [], 0
            node = self._operand()
            while tokens[self._at] == ")" and groups and not (alternatives or terms or negations):
                self._close(node)  # the group held only an operand, as in `(a) = :b`
                alternatives, terms, negations = groups.pop()
            node = self._comparison(node)
            while True:
                while negations:
                    node, negations = self._operation("NOT", (node,)), negations - 1
                terms.append(node)
                if (word := tokens[self._at].upper()) == "AND":
                    break
                alternatives.append(joined("AND", terms))
                terms = []
                if word == "OR":
                    break
                node = joined("OR", alternatives)
                if not groups:
                    self._finish()
                    return node
                self._close(node)
                alternatives, terms, negations = groups.pop()
            self._at += 1
            self._operators += 1

    def update(self) -> list[Action]:
        self._functions = UPDATE_FUNCTIONS
        actions = []
        seen = set()
        while verb := _VERBS.get(self.tokens[self._at].upper()):
            self._at += 1
            if verb in seen:
                self._note(_Fault.SECTION, f'The "{verb}" section can only be used once in an update expression;')
            seen.add(verb)
            actions.append(self._action(verb))
            while self._accept(","):
                actions.append(self._action(verb))
        if not actions:
            self._refuse()
        self._finish()
        return actions

    def projection(self) -> list[Path]:
        paths = [self._path()]
        while self._accept(","):
            paths.append(self._path())
        self._finish()
        return paths

    def _comparison(self, left: Node) -> Node:
        word = self.tokens[self._at].upper()
        if word in _COMPARATORS:
            self._at += 1
            return self._operation(word, (left, self._operand()))
        if self._accept("BETWEEN"):
            low = self._operand()
            self._expect("AND")
            return self._operation(word, (left, low, self._operand()))
        if self._accept("IN"):
            self._expect("(")
            operands = [left, self._operand()]
            while self._accept(","):
                operands.append(self._operand())
            self._expect(")")
            return self._operation(word, tuple(operands))
        if not isinstance(left, Operation):
            self._refuse()
        if left.operator not in PREDICATES:
            self._note(_Fault.FUNCTION, misuse_fault(left.operator))
        return left

    def _action(self, verb: Verb) -> Action:
        path = self._path()
        if verb == "REMOVE":
            return Action(verb, path)
        if verb != "SET":
            given = self._placeholder()
            if given.name in self._types and (fault := merge_fault(verb, self._types[given.name])):
                self._note(_Fault.OPERAND, fault)
            return Action(verb, path, given)
        self._expect("=")
        opened = self._open()
        node = self._operand()
        while opened and self.tokens[self._at] == ")":
            self._close(node)
            opened -= 1
        if (sign := self.tokens[self._at]) in ("+", "-"):
            self._at += 1
            node = self._operation(sign, (node, self._operand()))
        for _ in range(opened):
            self._close(node)
        return Action(verb, path, node)

    def _operand(self, depth: int = 0) -> Node:
        tokens = self.tokens
        opened = self._open() if tokens[self._at] == "(" else 0
        token = tokens[self._at]
        node: Node
        if token[0] == ":":
            node = self._placeholder()
        elif token[0] in _LETTERS and tokens[self._at + 1] == "(" and token.upper() not in KEYWORDS:
            if depth == MOST_OPERATORS:
                raise ValidationError(TOO_MANY_OPERATORS)
            self._note_function(token)
            self._at += 2
            operands = [self._operand(depth + 1)]
            while self._accept(","):
                operands.append(self._operand(depth + 1))
            self._expect(")")
            node = self._operation(token, tuple(operands))
        else:
            node = self._path()
        while opened:
            self._close(node)
            opened -= 1
        return node

    def _operation(self, name: str, operands: tuple[Node, ...]) -> Operation:
        operation = Operation(name, operands)
        self._operators += 1
        if name == "NOT":
            return operation
        for operand in operands:
            if isinstance(operand, Operation) and operand.operator in PREDICATES:
                self._note(_Fault.FUNCTION, misuse_fault(operand.operator))
        if fault := operation_fault(name, operands, self._types):
            self._note(_Fault.OPERAND, fault)
        elif depends_on_contents(name, operands):
            self.content_checks.append(operation)
        return operation

    def _placeholder(self) -> Placeholder:
        token = self.tokens[self._at]
        if token not in self._types:
            if token[0] != ":" or token == ":":
                self._refuse()
            self._note(
                _Fault.OPERAND,
                f"An expression attribute value used in expression is not defined; attribute value: {token}",
            )
        self._at += 1
        return Placeholder(token)

    def _path(self) -> Path:
        steps: list[Step] = [self._name()]
        while (token := self.tokens[self._at]) in (".", "["):
            self._at += 1
            steps.append(self._name() if token == "." else self._index())
        if len(steps) > 1:
            self.nested_attributes.add(str(steps[0]))
        if len(steps) > NESTING_LEVELS:
            self._note(_Fault.OPERAND, depth_fault(len(steps)))
        return Path(tuple(steps), self._is_renamed)

    def _name(self) -> str:
        token = self.tokens[self._at]
        if token[0] in _LETTERS:
            if (word := token.upper()) in KEYWORDS:
                self._refuse()
            if word in RESERVED_WORDS:
                self._note(_Fault.RESERVED_WORD, f"Attribute name is a reserved keyword; reserved keyword: {token}")
        elif token in self._names:
            token = self._names[token]
        elif token[0] == "#" and token != "#":
            self._note(
                _Fault.OPERAND,
                f"An expression attribute name used in the document path is not defined; attribute name: {token}",
            )
        else:
            self._refuse()
        self._at += 1
        return token

    def _index(self) -> int:
        token = self.tokens[self._at]
        if not (token.isascii() and token.isdigit()):
            self._refuse()
        if int(token) > GREATEST_INDEX:
            self._note(_Fault.OPERAND, f"List index is not within the allowable range; index: [{token}]")
        self._at += 1
        self._expect("]")
        return int(token)

    def _open(self) -> int:
        start = self._at
        while self.tokens[self._at] == "(":
            self._at += 1
        return self._at - start

    def _close(self, node: Node) -> None:
        self._expect(")")
        if node is self._last_grouped:
            self._note(_Fault.PARENTHESES, "The expression has redundant parentheses;")
        self._last_grouped = node

    def _accept(self, word: str) -> bool:
        found = self.tokens[self._at].upper() == word
        self._at += found
        return found

    def _expect(self, word: str) -> None:
        if not self._accept(word):
            self._refuse()

    def _finish(self) -> None:
        self._expect(_END)
        if self._operators > MOST_OPERATORS:
            self._note(_Fault.OPERATOR_COUNT, TOO_MANY_OPERATORS)
        if self._faults:
            raise ValidationError(self._faults[min(self._faults)])

    def _note(self, kind: _Fault, message: str) -> None:
        self._faults.setdefault(kind, message)

    def _note_function(self, name: str) -> None:
        if name not in FUNCTIONS:
            self._note(_Fault.FUNCTION, f"Invalid function name; function: {name}")
        elif name not in self._functions:
            self._note(_Fault.FUNCTION, misplaced_fault(name))

    def _refuse(self) -> NoReturn:
        """AWS quotes the text from the token before to the token after."""
        around = list(_TOKEN.finditer(self._text))[max(self._at - 1, 0) : self._at + 2]
        near = self._text[around[0].start() : around[-1].end()] if around else ""
        raise ValidationError(f'Syntax error; token: "{self.tokens[self._at]}", near: "{near}"')
