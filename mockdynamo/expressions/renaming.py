"""Lets long expressions that differ only in their names share one compiled form.

Generated expressions seldom repeat, but their shape does. So each attribute and each value placeholder gets an alias,
by the order in which it first appears: `price < :limit AND #s = :open` becomes `n0 < :0 AND n1 = :1`. That text is
compiled and cached like any other. When it runs, it finds among its values which attribute each alias stands for.

Renaming keeps which names are equal wherever that can be a fault: within one term of a condition, and within the whole
of any other text. So a text has the same faults before and after, but for those that depend on the names themselves.
Where one of those could arise, there is no renaming, and the text is compiled as it stands.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from mockdynamo.expressions.conditions import Condition
from mockdynamo.expressions.operands import FUNCTIONS
from mockdynamo.expressions.parser import KEYWORDS
from mockdynamo.expressions.paths import Projection
from mockdynamo.expressions.reserved import RESERVED_WORDS
from mockdynamo.expressions.tree import Values
from mockdynamo.expressions.updates import Update

# Words at odd places. A step inside an attribute comes with its dot, and keeps its name.
_split = re.compile(r"([A-Za-z#:.](?:(?<=\.)\s*+[A-Za-z#:])?+[A-Za-z0-9_]*+)").split
_CONDITIONS = ("condition_expression", "filter_expression")


class Renaming(Struct):
    """A request's expressions under the aliases."""

    texts: dict[str, str] = {}  # by field
    names: dict[str, str] = {}  # the placeholders of steps inside attributes
    values: Values = {}
    attributes: dict[str, str] = {}  # by alias

    def original(self, aliases: frozenset[str]) -> frozenset[str]:
        return frozenset(map(self.attributes.__getitem__, aliases))

    def condition(self, renamed: Condition) -> Condition:
        return Condition(renamed.test, self.original(renamed.attributes))

    def projection(self, renamed: Projection) -> Projection:
        return Projection({self.attributes[alias]: below for alias, below in renamed.outline.items()})

    def update(self, renamed: Update) -> Update:
        compiled = renamed.compiled
        targets = self.projection(compiled.targets)
        assigned = list(map(self.attributes.__getitem__, compiled.assigned_attributes))
        compiled = replace(compiled, targets=targets, assigned_attributes=assigned)
        return Update(compiled, renamed.values, targets.attributes)


def rename(texts: dict[str, str], names: dict[str, str], values: Values) -> Renaming | None:
    renaming = Renaming()
    split = {field: _split(text) for field, text in texts.items()}
    attribute_of: dict[str, str] = {}  # by each word that names one
    new_words: dict[str, str] = {}  # for the other words
    for word in dict.fromkeys([word for parts in split.values() for word in parts[1::2]]):
        if word[0] == ":":
            if word not in values:
                return None
            new_words[word] = alias = f":{len(renaming.values)}"
            renaming.values[alias] = values[word]
        elif word in names:
            attribute_of[word] = names[word]
        elif word[0] == ".":
            new_words[word] = word
            if (step := word[1:].lstrip()) in names:
                renaming.names[step] = names[step]
        elif word in FUNCTIONS:
            new_words[word] = word
            if any(text.count(word) != text.count(f"{word}(") for text in texts.values()):
                return None  # it may be an attribute's name
        elif (upper := word.upper()) in KEYWORDS:
            new_words[word] = upper
        elif word[0] == "#" or upper in RESERVED_WORDS:
            return None
        else:
            attribute_of[word] = word
    if len(renaming.values) < len(values) or names.keys() - attribute_of.keys() - renaming.names.keys():
        return None  # one is unused
    for field, parts in split.items():
        parts[1::2] = _with_aliases(parts[1::2], attribute_of, new_words, renaming.attributes, field in _CONDITIONS)
        renaming.texts[field] = "".join(parts)
    return renaming


def _with_aliases(
    words: list[str], attribute_of: dict[str, str], new_words: dict[str, str], attributes: dict[str, str], by_term: bool
) -> list[str]:
    """Adds each new alias to `attributes`. `by_term` starts afresh at each AND and OR that joins two terms."""
    renamed = []
    aliases: dict[str, str] = {}
    is_in_range = False  # the next AND is that of a BETWEEN
    for word in words:
        if word in attribute_of:
            if (new := aliases.get(attribute := attribute_of[word])) is None:
                attributes[alias := f"n{len(attributes)}"] = attribute
                new = aliases[attribute] = f" {alias}"  # a placeholder needs no space before it, and a name does
        elif (new := new_words[word]) == "BETWEEN":
            is_in_range = True
        elif new == "AND" and is_in_range:
            is_in_range = False
        elif by_term and (new == "AND" or new == "OR"):
            aliases = {}
        renamed.append(new)
    return renamed
