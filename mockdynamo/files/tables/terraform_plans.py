"""The resources of a Terraform or OpenTofu plan or state, and what a plan's unknown values refer to.

A plan leaves out what only `apply` will know, such as the ARN of a new table's stream. Its `configuration` still says
what each expression mentions, so `Plan.referents` follows those through variables and outputs to the resources meant.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mockdynamo.files.tables.shapes import Budget, expect, extract, literal

_INSTANCE = re.compile(r'\[(?:"(?:[^"\\]|\\.)*"|[0-9]+)\]')
_STEP = re.compile(rf"module\.([\w-]+)(?:{_INSTANCE.pattern})?\.?")
_RESOURCE = {"address": str, "mode": str, "type": str, "name": str, "values": dict}
_STORED = {"module": str, "mode": str, "type": str, "name": str, "instances": [{"attributes": dict}]}


@dataclass(frozen=True, slots=True)
class Planned:
    address: str
    module: str
    """The start of the address, such as `module.shop.`. It is empty in the root module."""
    type: str
    name: str
    values: dict[str, Any]

    @property
    def instance(self) -> str:
        """Such as `[0]` or `["eu"]`, under `count` or `for_each`."""
        return self.address.removeprefix(f"{self.module}{self.type}.{self.name}")


class Plan:
    def __init__(self, document: dict[str, Any]) -> None:
        self._configuration = _at(document, "configuration", "root_module")
        self._budget = Budget()
        shown = _at(document, "planned_values", "root_module") or _at(document, "values", "root_module")
        self.resources = [*_shown(shown), *_stored(document)]
        self._blocks: dict[str, dict[str, Any]] = {}  # by module, and then by address
        self._instances: defaultdict[tuple[str, ...], list[Planned]] = defaultdict(list)
        for each in self.resources:
            self._instances[each.module, each.type, each.name].append(each)

    def expressions(self, resource: Planned) -> dict[str, Any]:
        return _at(self._block(resource), "expressions")

    def referents(self, resource: Planned, expression: dict[str, Any]) -> list[Planned]:
        found = {each.address: each for each in self._follow(resource.module, expression)}
        if not found and any(str(name).startswith("each.value") for name in _mentions(expression)):
            repeated = _at(self._block(resource), "for_each_expression")
            found = {each.address: each for each in self._follow(resource.module, repeated)}
        # Instances that are repeated over the same keys go together.
        partners = [each for each in found.values() if resource.instance and each.instance == resource.instance]
        return partners or list(found.values())

    def _block(self, resource: Planned) -> dict[str, Any]:
        if resource.module not in self._blocks:
            blocks = extract(self._module(resource.module).get("resources"), [dict], literal) or ()
            self._blocks[resource.module] = {str(block.get("address")): block for block in blocks}
        return _at(self._blocks[resource.module], f"{resource.type}.{resource.name}")

    def _module(self, address: str) -> dict[str, Any]:
        module = self._configuration
        for name in _STEP.findall(address):
            module = _at(module, "module_calls", name, "module")
        return module

    def _follow(self, module: str, expression: dict[str, Any]) -> Iterator[Planned]:
        mentions = _mentions(expression)
        for mention in mentions:
            self._budget.spend(None)
            if any(other.startswith((f"{mention}.", f"{mention}[")) for other in mentions):
                continue  # each prefix of a reference is listed too
            if mention.startswith("var.") and module:
                *_, step = _STEP.finditer(module)
                caller = module[: step.start()]
                argument = _at(self._module(caller), "module_calls", step[1], "expressions", _words(mention)[1])
                yield from self._follow(caller, argument)
            elif call := _STEP.match(mention):
                callee, output = module + call[0], _words(mention[call.end() :])[0]
                yield from self._follow(callee, _at(self._module(callee), "outputs", output, "expression"))
            else:
                for each in self._instances.get((module, *_words(mention)[:2]), ()):
                    local = each.address.removeprefix(module)
                    if mention in (local, f"{each.type}.{each.name}") or mention.startswith(f"{local}."):
                        yield each


def _mentions(expression: dict[str, Any]) -> list[str]:
    return extract(expression.get("references"), [str], literal) or []


def _words(mention: str) -> list[str]:
    return re.split(r"[.\[]", mention)


def _at(node: Any, *path: str) -> dict[str, Any]:
    for name in path:
        node = node.get(name) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}


def _shown(module: dict[str, Any]) -> Iterator[Planned]:
    """From `show -json`."""
    prefix = f"{expect(module['address'], str)}." if module.get("address") else ""
    for each in extract(module.get("resources"), [_RESOURCE], literal) or ():
        if each.get("mode") == "managed":
            yield Planned(
                each.get("address", ""), prefix, each.get("type", ""), each.get("name", ""), _at(each, "values")
            )
    for child in extract(module.get("child_modules"), [dict], literal) or ():
        yield from _shown(child)


def _stored(state: dict[str, Any]) -> Iterator[Planned]:
    """From a terraform.tfstate file."""
    for each in extract(state.get("resources"), [_STORED], literal) or ():
        prefix, kind, name = (
            f"{each['module']}." if "module" in each else "",
            each.get("type", ""),
            each.get("name", ""),
        )
        for number, instance in enumerate(each.get("instances", ()) if each.get("mode") == "managed" else ()):
            address = f"{prefix}{kind}.{name}{f'[{number}]' if number else ''}"
            yield Planned(address, prefix, kind, name, _at(instance, "attributes"))
