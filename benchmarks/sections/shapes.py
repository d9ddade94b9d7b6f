"""requests a second for unusual items, tables and expressions"""

from functools import partial
from random import Random

from benchmarks.bench import Bench
from benchmarks.datasets import SERIAL, Dataset, letters, number, text
from benchmarks.servers import Json
from benchmarks.workloads import Request, Workload, get, put, query, transact_get, transact_write, update


def _filler(length: int, random: Random) -> Json:
    return {"filler": text(letters(random, length))}


def _wide(random: Random) -> Json:
    return {f"field{n}": text(letters(random, 8)) if n % 2 else number(random.randrange(999)) for n in range(1000)}


def _deep(random: Random) -> Json:
    value = text(letters(random, 8))
    for level in range(15):
        value = {"M": {"level": number(level), "inner": {"L": [text(letters(random, 8)), value]}}}
    return {"tree": value}


def _numbers(random: Random) -> Json:
    readings = [number(f"{random.uniform(-1e6, 1e6):.6f}") for _ in range(150)]
    return {"readings": {"L": readings}, "ids": {"NS": [str(random.getrandbits(120)) for _ in range(50)]}}


def _non_ascii(random: Random) -> Json:
    return {f"名前{n}": text("".join(random.choices("éßøжщ語本한글🙂🚀", k=40))) for n in range(10)}


def _long_update(data: Dataset, n: int, random: Random) -> Request:
    body = update(data, n, random).body
    fields = random.sample(range(40), 30)
    clauses = ", ".join(f"total{field} = if_not_exists(total{field}, :v{SERIAL}) + :step" for field in fields)
    body["UpdateExpression"] = f"SET #revision = :revision, {clauses}"
    body["ExpressionAttributeValues"][f":v{SERIAL}"] = number(n)
    return Request("UpdateItem", body)


def _long_filter(data: Dataset, n: int, random: Random) -> Request:
    """Only the last alternative holds, and it has the form of the others, so all are evaluated."""
    request = query(data, n, random, items=10)
    misses = [f"(price < :v{SERIAL} AND attribute_exists(a{random.randrange(999)}))" for _ in range(30)]
    request.body["FilterExpression"] = " OR ".join([*misses, "(price > :none AND attribute_exists(price))"])
    request.body["ExpressionAttributeValues"] |= {f":v{SERIAL}": number(random.randrange(1000)), ":none": number(0)}
    return request


_ITEMS = {
    "100-bytes": Dataset("benchmark-small", 2000, partial(_filler, 50), indexes=0),
    "400-kb": Dataset("benchmark-large", 25, partial(_filler, 409_000), indexes=0),
    "1000-attributes": Dataset("benchmark-wide", 100, _wide, indexes=0),
    "30-levels": Dataset("benchmark-deep", 500, _deep, indexes=0),
    "200-numbers": Dataset("benchmark-numbers", 500, _numbers, indexes=0),
    "non-ascii": Dataset("benchmark-non-ascii", 1000, _non_ascii, indexes=0),
}
_PLAIN = Dataset("benchmark-plain", 2000)

SHAPES = [
    *(Workload(f"{make.__name__}-{name}", make, data) for name, data in _ITEMS.items() for make in (put, get)),
    Workload("put-5-indexes", put, Dataset("benchmark-indexes", 1000, indexes=5)),
    Workload("put-with-stream", put, Dataset("benchmark-streamed", 2000, stream=True)),
    Workload("transact-write-100", partial(transact_write, actions=100), _PLAIN, variety=100),
    Workload("transact-get-100", partial(transact_get, actions=100), _PLAIN, variety=200),
    Workload("long-unique-filter", _long_filter, _PLAIN),
    Workload("long-unique-update", _long_update, _PLAIN),
]


def run(bench: Bench) -> None:
    if not (workloads := bench.chosen(SHAPES)):
        return
    storage, connections = bench.storage[0], max(bench.connections)
    with bench.servers(bench.quick_names, on_disk=storage == "disk") as servers:
        rates = bench.rates([*servers, *bench.endpoints], workloads, [connections], bench.rounds)
    title = f"Shapes, in requests a second (storage: {storage}; connections: {connections})"
    bench.report.comparison(title, rates[connections], mean=True)
