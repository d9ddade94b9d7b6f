"""An expression means the same, and has the same faults, whether or not it is compiled under other names."""

import re
from random import Random

import pytest

from mockdynamo.errors import ValidationError
from mockdynamo.expressions import bind, binding
from mockdynamo.protocol.item_requests import Query, UpdateItem

NAMES = {"#a": "a", "#n0": "n0", "#odd": ":v", "#x": "x", "#f": "contains"}
VALUES = {":v": {"N": "1"}, ":0": {"N": "2"}, ":s": {"S": "ab"}, ":l": {"L": []}}
ITEM = {"a": {"N": "1"}, "n0": {"N": "2"}, "n1": {"S": "abc"}, ":v": {"N": "1"}, "contains": {"N": "2"}}
ITEM |= {"m": {"M": {"x": {"N": "1"}, "a": {"L": [{"N": "2"}]}}}}
PATHS = [*"abm", "n0", "n1", "m.x", "m . #x", "m.a[0]", "m.#a", *NAMES] * 4 + ["name", "contains", "#no", "m.x#a"]
FORMS = {
    "filter": (" OR ", ["P = V", "NOT P < V", "NOTP = V", "P BETWEEN V AND V", "contains(P, V)", "size(P) > P"]),
    "condition": (" and ", ["P BETWEEN P AND P", "P between V and P", "P IN (P, P)", "P <> P", "attribute_exists(P)"]),
    "key_condition": (" AND ", ["P = V", "V < P", "begins_with(P, V)"]),
    "projection": (", ", ["P"]),
    "update": (", ", ["P = V", "P = P", "P = if_not_exists(P, V) + V", "P = list_append(V, P)"]),
}


def text_of(random, kind):
    joint, forms = FORMS[kind]
    text = joint.join(random.choices(forms, k=random.randint(1, 2))).replace("NOTP", "NOT#a")
    text = re.sub(r"\b[PV]\b", lambda hole: random.choice(PATHS if hole[0] == "P" else [*VALUES] * 9 + [":no"]), text)
    return f"SET {text}{random.choice(['', ' REMOVE b', ' ADD #n0 :v'])}" if kind == "update" else text


def meaning(request):
    try:
        bound = bind(request)
        condition, update = bound.condition, bound.update
        return (
            condition and (condition.test(ITEM), condition.attributes),
            update and (update.apply(ITEM), update.updated(ITEM), update.attributes, update.assigned_size),
            {name: update.values[placeholder] for name, placeholder in bound.assignments.items()},
            bound.projection and bound.projection.apply(ITEM),
            (bound.key_terms, bound.nested_attributes, bound.values_size),
        )
    except ValidationError as error:
        return error.message


@pytest.mark.parametrize(
    "kinds",
    [["filter"], ["update"], ["condition"], ["update", "condition"], ["key_condition", "projection", "filter"]],
    ids="+".join,
)
def test_renaming_changes_nothing(monkeypatch, kinds):
    random, served = Random(1), 0
    for _ in range(1500):
        texts = {f"{kind}_expression": text_of(random, kind) for kind in kinds}
        used = re.findall(r"[#:]\w+", " ".join(texts.values())) + random.choice([[]] * 20 + [["#x"], [":l"]])
        request = (Query if "filter" in kinds else UpdateItem)(
            **texts,
            expression_attribute_names={name: NAMES[name] for name in used if name in NAMES} or None,
            expression_attribute_values={name: VALUES[name] for name in used if name in VALUES} or None,
        )
        meanings = []
        for renames in (True, False):
            monkeypatch.setattr(binding, "_is_worth_renaming", lambda key, renames=renames: renames)
            binding._cache.clear()
            meanings.append(meaning(request))
        assert meanings[0] == meanings[1], texts
        served += not isinstance(meanings[0], str)
    assert served > 100


def test_long_texts_of_one_shape_are_parsed_once_whichever_names_repeat(monkeypatch):
    parsed, parser = [], binding.Parser
    monkeypatch.setattr(binding, "Parser", lambda text, *more: parsed.append(text) or parser(text, *more))
    for number in range(5):
        text = " OR ".join(f"once{number}_{term % (13 - number)} <> :v{number}" for term in range(13))
        bind(Query(filter_expression=text, expression_attribute_values={f":v{number}": {"N": "1"}}))
    assert len(parsed) == 1
