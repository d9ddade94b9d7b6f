"""YAML as templates use it: with short tags, and with no guessing that `N` is false or `007` is seven.

CloudFormation reads YAML 1.1, where a bare `yes` or `off` is a boolean. The other tools read 1.2, where it is text.
"""

import pickle
import re
from decimal import Decimal
from functools import lru_cache
from typing import Any, ClassVar

import yaml

_DEEPEST = 100
_MOST_NODES = 1_000_000
_STANDARD = "tag:yaml.org,2002:"
_IMPLICIT_TAGS = {_STANDARD + name for name in ("null", "merge", "bool")}
_is_number = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?").fullmatch
_BOOLEANS = {"true": True, "false": False}
_BOOLEANS_OF_1_1 = _BOOLEANS | {"yes": True, "on": True, "no": False, "off": False}


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _IMPLICIT_TAGS]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def booleans_in(self, root: yaml.Node) -> dict[str, bool]:
        is_template = isinstance(root, yaml.MappingNode) and any(name.value == "Resources" for name, _ in root.value)
        return _BOOLEANS_OF_1_1 if is_template else _BOOLEANS

    def construct_document(self, node: yaml.Node) -> Any:
        self._booleans = self.booleans_in(node)
        return super().construct_document(node)

    def construct_tagged(self, node: yaml.Node) -> Any:
        content: Any = node.value
        if isinstance(node, yaml.MappingNode):
            members = self.construct_mapping(node, deep=True).items()
            content = {
                str(name).lower() if isinstance(name, bool | Decimal) else name: value for name, value in members
            }
        elif isinstance(node, yaml.SequenceNode):
            content = self.construct_sequence(node, deep=True)
        elif node.tag == _STANDARD + "bool":
            return self._booleans.get(content.lower(), content)
        elif isinstance(node, yaml.ScalarNode) and not node.style and _is_number(content):
            content = Decimal(content)
        if not node.tag.startswith("!"):
            return None if node.tag == _STANDARD + "null" else content
        name = node.tag[1:]
        return {name if name in ("Ref", "Condition") else f"Fn::{name}": content}

    yaml_constructors: ClassVar[dict[Any, Any]] = {None: construct_tagged}


class _IncludedLoader(_Loader):
    """For a part of a serverless.yml, though it may look like a template."""

    def booleans_in(self, root: yaml.Node) -> dict[str, bool]:
        return _BOOLEANS


def parse_yaml(text: str, included: bool) -> Any:
    """Raises ValueError, whose message starts with the line."""
    return pickle.loads(_pickled_tree(text, included))


@lru_cache(maxsize=64)
def _pickled_tree(text: str, included: bool) -> bytes:
    """Each test reads its `tables` files again. A pickle gives it a tree of its own, far sooner than parsing does."""
    try:
        _refuse_blowups(text)
        documents = [each for each in yaml.load_all(text, _IncludedLoader if included else _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        source = "".join(text.splitlines()[line - 1 : line])[:60]
        raise ValueError(f"line {line}: bad YAML: {error.problem}, in {source!r}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ValueError(f"line {line}: bad YAML: {error.reason}") from None
    return pickle.dumps(documents[0] if len(documents) == 1 else documents)


def _refuse_blowups(text: str) -> None:
    """Count the tree as its aliases would expand, before anything builds it."""
    nodes = 0
    unclosed: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = nodes - before
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if nodes > _MOST_NODES or len(unclosed) > _DEEPEST:
            fault = "expands to too many values" if nodes > _MOST_NODES else "is nested too deeply"
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise ValueError(f"line {line}: the YAML {fault}")
