"""`pytest --dynamo-baseline`."""

import json

import pytest
from botocore.session import Session

GATE = ("--dynamo-baseline", "costs.json")
UPDATE = (*GATE, "--dynamo-baseline-update")

SHOP = """
import os

def checkout(client):
    client.put_item(TableName="orders", Item={"id": {"S": "a"}, "note": {"S": "x" * 9000}})
    if os.environ.get("DEARER"):
        client.scan(TableName="orders")
"""
TESTS = """
import os, unittest
import pytest
import app, shop
from mockdynamo import MockDynamo

@pytest.fixture(scope="module")
def seeded(dynamo_module):
    app.create("orders")
    app.put("set-up that tests share is nobody's")

@pytest.mark.parametrize("name", ["a::b", "c"])
def test_checkout(seeded, name):
    shop.checkout(app.CLIENT)

def test_idle(dynamo):
    assert not os.environ.get("BROKEN")

def test_of_something_else():
    pass

class TestOwn(unittest.TestCase):
    def test_checkout(self):
        with MockDynamo() as dynamo:
            dynamo.create_table("orders")
            shop.checkout(dynamo.client())

class TestShared(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.dynamo = cls.enterClassContext(MockDynamo())
        cls.dynamo.create_table("orders")
        shop.checkout(cls.dynamo.client())

    def test_get(self):
        self.dynamo.client().get_item(TableName="orders", Key={"id": {"S": "b"}})
"""
CHECKOUT = '{"read_units": 0.0, "write_units": 9.0, "scans": 0, "operations": {"PutItem": 9.0}}'
BASELINE = f"""{{
  "test_shop.py::TestOwn::test_checkout": {CHECKOUT},
  "test_shop.py::TestShared::test_get": {{"read_units": 0.5, "write_units": 0.0, "scans": 0, "operations": {{"GetItem": 0.5}}}},
  "test_shop.py::test_checkout[a::b]": {CHECKOUT},
  "test_shop.py::test_checkout[c]": {CHECKOUT},
  "test_shop.py::test_idle": {{"read_units": 0.0, "write_units": 0.0, "scans": 0, "operations": {{}}}}
}}
"""  # noqa: E501


@pytest.fixture
def costs(pytester):
    pytester.makepyfile(shop=SHOP, test_shop=TESTS)
    path = pytester.path / "costs.json"
    path.write_text(BASELINE)
    return path


def test_the_file_has_a_line_for_each_test_that_uses_mockdynamo(project, costs):
    costs.unlink()
    result = project(*UPDATE)
    result.stdout.fnmatch_lines(["costs.json has 5 tests: 5 new, 0 changed, 0 removed."])
    assert (result.ret, costs.read_text()) == (0, BASELINE)


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_a_rise_fails_the_run_and_names_its_line(project, costs, monkeypatch, workers):
    monkeypatch.setenv("DEARER", "1")
    result = project(*GATE, *workers)
    rise = [
        "*: read units 0 -> 2, scans 0 -> 1",
        "  shop.py:6: 1 x Scan on table orders, 2 read units (all Scan: 0 -> 2)",
    ]
    result.stdout.fnmatch_lines([*rise * 3, "FAILED: 3 tests cost more than costs.json says.*"], consecutive=True)
    result.stdout.fnmatch_lines(["test_shop.py::TestOwn::test_checkout: read units*"])
    assert (result.ret, costs.read_text()) == (1, BASELINE)


def test_a_subset_passes_and_tells_of_falls_and_of_new_tests(project, costs):
    allowed = json.loads(BASELINE)
    allowed["test_shop.py::test_checkout[c]"]["write_units"] = 10
    del allowed["test_shop.py::test_idle"]
    costs.write_text(json.dumps(allowed, indent=4), encoding="utf-8-sig", newline="\r\n")
    result = project(*GATE, "test_shop.py::test_checkout[c]", "test_shop.py::test_idle")
    result.stdout.fnmatch_lines(["1 test cost no more*", "1 test cost less.*", "Not checked*", "  *::test_idle"])
    assert result.ret == 0


@pytest.mark.parametrize("workers", [(), ("-n", "1")], ids=["alone", "xdist"])
def test_an_update_keeps_what_did_not_run_and_drops_what_is_gone(project, costs, monkeypatch, workers):
    expected = json.loads(BASELINE)
    expected["test_shop.py::test_idle"]["scans"] = 7  # it will fail, and so say nothing
    gone = ["test_old.py::test_a", "test_shop.py::test_checkout[d]", "test_shop.py::TestOwn::test_old"]
    costs.write_text(json.dumps(expected | dict.fromkeys(gone, json.loads(CHECKOUT))))
    monkeypatch.setenv("DEARER", "1")
    monkeypatch.setenv("BROKEN", "1")
    project(*UPDATE, "-k", "TestOwn or idle", *workers).assert_outcomes(passed=1, failed=1)
    dearer = {"read_units": 2, "scans": 1, "operations": {"PutItem": 9, "Scan": 2}}
    expected["test_shop.py::TestOwn::test_checkout"] |= dearer
    assert json.loads(costs.read_text()) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, GATE, "*costs.json is missing or empty: add --dynamo-baseline-update*"),
        ("\n", GATE, "*costs.json is missing or empty*"),
        (None, UPDATE[2:], "*needs --dynamo-baseline FILE"),
        ("{\n<<<<<<< HEAD\n", UPDATE, "*is not a baseline*line 2*"),
        ('{"test_shop.py::test_idle": {"scans": 1}}', GATE, "*bad entry for test_shop.py::test_idle*read_units*"),
        (BASELINE.replace("test_shop", "elsewhere/test_shop"), GATE, "no test in costs.json is under*"),
    ],
)
def test_a_gate_that_could_check_nothing_is_refused(pytester, costs, content, options, message):
    costs.write_text(content) if content else costs.unlink()
    result = pytester.runpytest_inprocess("-p", "no:hypothesispytest", *options)
    result.stderr.fnmatch_lines([f"ERROR: {message}"])
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert (costs.read_text() if costs.exists() else None) == content


def test_the_last_write_to_a_global_table_costs_its_replicas_too(project, pytester):
    pytester.makepyfile(
        """
        def test_put(dynamo):
            dynamo.create_table("orders", replicas=["eu-south-2"])
            dynamo.resource().Table("orders").put_item(Item={"id": "a"})
        """
    )
    project(*UPDATE).assert_outcomes(passed=1)
    (cost,) = json.loads((pytester.path / "costs.json").read_text()).values()
    assert cost["operations"] == {"PutItem": 1, "ReplicatedWrite": 1}


VECTORS = """
import os

def test_search(dynamo):
    client, more = dynamo.client(), bool(os.environ.get("DEARER"))
    client.create_table(
        TableName="things",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
        VectorIndexes=[{
            "IndexName": "near", "VectorAttribute": {"AttributeName": "v"}, "Dimensions": 2,
            "DistanceFunction": "EUCLIDEAN", "Projection": {"ProjectionType": "ALL"},
        }],
    )
    vector = [{"N": "1"}, {"N": "2"}]
    for key in "ab":
        client.put_item(TableName="things", Item={"id": {"S": key}, "v" if more or key == "a" else "w": {"L": vector}})
    for _ in range(1 + more):
        client.search_vectors(TableName="things", IndexName="near", SearchVector=vector, TopK=1)
"""


def test_a_rise_in_vector_bytes_fails_the_run(project, pytester, monkeypatch):
    if "SearchVectors" not in Session().get_service_model("dynamodb").operation_names:
        pytest.skip("this botocore has no vector indexes")
    pytester.makepyfile(test_vectors=VECTORS)
    assert project(*UPDATE).ret == project(*GATE).ret == 0
    monkeypatch.setenv("DEARER", "1")
    result = project(*GATE)
    rise = [
        "*::test_search: vector write bytes 1,024 -> 2,048, vector search bytes 1,024 -> 2,048",
        "  test_vectors.py:17: 2 x vector write on index near of things, 2,048 bytes (all *: 1,024 -> 2,048)",
        "  test_vectors.py:19: 2 x vector search on index near of things, 2,048 bytes (all *: 1,024 -> 2,048)",
        "FAILED: 1 test cost more*",
    ]
    result.stdout.fnmatch_lines(rise, consecutive=True)
    assert result.ret == 1


EXPLORED = """
import app, shop

def test_race(dynamo):
    dynamo.create_table("orders")
    assert dynamo.explore(lambda: dynamo.together(*[lambda: shop.checkout(app.CLIENT)] * 2), runs=3).runs > 1
"""


def test_an_explored_scenario_counts_once(project, pytester, monkeypatch):
    pytester.makepyfile(shop=SHOP, test_race=EXPLORED)
    assert project(*UPDATE).ret == 0
    assert json.loads((pytester.path / "costs.json").read_text())["test_race.py::test_race"]["write_units"] == 18
    monkeypatch.setenv("DEARER", "1")
    result = project(*GATE)
    result.stdout.fnmatch_lines(["*::test_race: read units 0 -> 4*, scans 0 -> 2"])
    assert result.ret == 1
