"""What a column's heading or a metric's label says: reads or writes, of which table, and by which statistic.

Labels are free text, such as `orders by-day ConsumedReadCapacityUnits` or `writes_per_second`. What has a fixed form is
taken out first. The rest is cut into tokens at spaces, and each token into words. A token whose words are all known
describes the metric. The other tokens are names: the table's, and then the index's.
"""

import re

from msgspec.structs import astuple, replace

from mockdynamo.files.traffic.series import Subject

_LONGEST_LABEL = 1024
_ALONE = r"(?<![\w.-])(?:{})(?![\w.-])"  # not as part of a name
_DIMENSION = re.compile(r"\b(TableName|GlobalSecondaryIndexName|table|index)\s*[:=/]\s*([\w.-]{3,})", re.IGNORECASE)
_NAMESPACE = re.compile(_ALONE.format(r"AWS/DynamoDB|\d{12}"))
_REGION = re.compile(_ALONE.format(r"[a-z]{2}(?:-[a-z]+)+-\d"))
_STATISTIC = re.compile(_ALONE.format(r"(Sum|Average|Maximum|Minimum|SampleCount|p\d\d(?:\.\d+)?)(?:\W+(\d{1,7}))?"))
_JOINT = re.compile(r"(?<=CapacityUnits)_")  # as in ConsumedReadCapacityUnits_Maximum
# The console's legends add figures, in the user's language: [271], [max: 1.2k] or [avg: 6k, max: 7k].
_LEGEND = re.compile(r"\[(?:(?:[^\W\d]+\.?: ?)?\d[\d.,]* ?[kKMG%]?(?:[,;] |(?=\])))+\]")
_PER = r"(?i)(?:/ ?|[ _]?per[ _]?)(?:{})(?![\w.-])"
_RATES = {
    "per second": re.compile(_PER.format(r"s|secs?|seconds?|PERIOD\(\w*\)|60|300|3600")),
    "per minute": re.compile(_PER.format("min|minute")),
    "per hour": re.compile(_PER.format("h|hr|hour")),
}
_CONSUMED = re.compile(r"Consumed(Read|Write)CapacityUnits")
_OTHER_METRIC = re.compile(r"provisioned|latency|utili[sz]ation|percent|online index|\b(max|errors|cost|bytes)\b")
_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|\d+")

_KINDS = dict.fromkeys(("read", "reads", "rcu", "rcus", "rru", "rrus"), "read")
_KINDS |= dict.fromkeys(("write", "writes", "wcu", "wcus", "wru", "wrus"), "write")
_STATISTICS = {"sum": "Sum", "avg": "Average", "average": "Average", "mean": "Average"}
_STATISTICS |= {"rate": "per second", "rps": "per second"}
_KNOWN_WORDS = {*_KINDS, *_STATISTICS, "consumed", "capacity", "unit", "units", "used", "usage", "total", "count"}
_KNOWN_WORDS |= {"table", "index", "gsi", "dynamodb", "request", "throughput", "of", "for", "the", "and"}


def read_labels(*labels: str) -> Subject:
    """Each label is asked only for what those before it left open. The table and its index come from the same one."""
    subjects = list(map(_read_label, labels))
    merged = Subject(*(next(filter(None, answers), None) for answers in zip(*map(astuple, subjects), strict=True)))
    named = next((subject for subject in subjects if subject.table), merged)
    return replace(merged, table=named.table, index=named.index)


def read_id(id_: str) -> str:
    """A query's id as a label. One such as `m1` or `query_2` is no table's name."""
    return id_ if _read_label(id_).metric else ""


def _read_label(label: str) -> Subject:
    label = _JOINT.sub(" ", _LEGEND.sub(" ", label[:_LONGEST_LABEL]))
    dimensions = {"index" if "index" in key.lower() else "table": name for key, name in _DIMENSION.findall(label)}
    rate = next((name for name, pattern in _RATES.items() if pattern.search(label)), None)
    stated, region = _STATISTIC.search(label), _REGION.search(_DIMENSION.sub(" ", label))
    for pattern in (_DIMENSION, _NAMESPACE, _REGION, *_RATES.values(), _STATISTIC):
        label = pattern.sub(" ", label)
    subject = _read_tokens(re.findall(r"[\w.-]+", label))
    if "table" in dimensions:
        subject = replace(subject, table=dimensions["table"], index=None)
    return replace(
        subject,
        index=dimensions.get("index") or subject.index,
        statistic=rate or (stated[1] if stated else subject.statistic),
        period=int(stated[2]) if stated and stated[2] else None,
        region=region[0] if region else None,
    )


def _read_tokens(tokens: list[str]) -> Subject:
    names = [token for token in tokens if not _KNOWN_WORDS.issuperset(_words(token))]
    if metrics := list(filter(_CONSUMED.fullmatch, tokens)):
        names = names or [token for token in tokens if token not in metrics]  # a table may be called `usage`
    described = [word for token in tokens if token not in names for word in _words(token)]
    has_kind = not _KINDS.keys().isdisjoint(described)
    if not metrics:
        # Beside `reads`, the word `throttled` qualifies the metric, but `throttle-log` is a name.
        qualifiers = " ".join(word for name in names if name.isalpha() or not has_kind for word in _words(name))
        if "throttle" in qualifiers:
            return Subject("throttles")
        if _OTHER_METRIC.search(qualifiers):
            return Subject("other")
    if not has_kind:  # it may be joined to a name, as in orders_read_units
        joined = [name for name in names if not _KINDS.keys().isdisjoint(_words(name))]
        described += [word for name in joined for word in _words(name)]
        names = [_without_known_words(name) if name in joined else name for name in names]
    kinds = {_KINDS[word] for word in described if word in _KINDS}
    names = [name for name in names if len(name) >= 3 and not name.isdigit()]  # the shortest that DynamoDB allows
    names.sort(key=lambda name: bool(re.search(r"(?i:index|gsi|idx)|^by[-_A-Z]", name)))
    return Subject(
        metric=kinds.pop() if len(kinds) == 1 else None,
        table=names[0] if names else None,
        index=" ".join(names[1:]) or None,
        statistic=next((_STATISTICS[word] for word in described if word in _STATISTICS), None),
    )


def _words(token: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(token)]


def _without_known_words(token: str) -> str:
    own = [word for word in _WORD.finditer(token) if word[0].lower() not in _KNOWN_WORDS]
    return token[own[0].start() : own[-1].end()]
