"""`dynamo_module` and `dynamo_session`."""

CONFTEST = """
import app, pytest

@pytest.fixture(scope="session")
def users(dynamo_session):
    app.create("users")
    yield
    assert app.keys("users") == []
    app.drop("users")

@pytest.fixture(scope="session")
def stock(dynamo_session):
    app.create("stock")

@pytest.fixture(scope="module")
def orders(dynamo_module):
    dynamo_module.create_table("orders", read=1, write=1)
    app.put("seed")
    return dynamo_module.client(), dynamo_module.endpoint_url
"""

COPIES = """
from datetime import UTC, datetime
import app, boto3, pytest

pytestmark = pytest.mark.dynamo(burst_seconds=0, clock_start="2040-01-01")

@pytest.fixture(scope="module")
def two_days_on(orders, dynamo_module):
    dynamo_module.clock.advance(days=2)
    dynamo_module.configure(max_tables=2)
    app.put("spends the bucket")

@pytest.mark.parametrize("key", ["a", "b"])
def test_every_way_to_the_shared_instance_reaches_the_copy(orders, dynamo_module, dynamo, key):
    client, url = orders
    dynamo.configure(throttle="observe")
    client.put_item(TableName="orders", Item={"id": {"S": key + "1"}})
    boto3.client("dynamodb", endpoint_url=url).put_item(TableName="orders", Item={"id": {"S": key + "2"}})
    dynamo_module.load("orders", [{"id": key + "3"}])
    assert app.keys() == [key + "1", key + "2", key + "3", "seed"]
    assert dynamo_module.items("orders") == dynamo.items("orders")

@pytest.mark.parametrize("key", ["a", "b"])
def test_a_test_has_a_copy_even_if_it_does_not_name_dynamo(orders, key):
    app.put(key)
    assert app.keys() == [key, "seed"]

def test_a_test_that_does_not_use_it_starts_empty(dynamo):
    assert app.tables() == []

def test_the_copy_has_full_buckets_and_the_shared_time_and_settings(two_days_on, dynamo):
    assert (dynamo.clock.now.date().isoformat(), dynamo.clock.elapsed) == ("2040-01-03", 0)
    with dynamo.measure() as usage:
        app.put("a")
    assert usage.throttled == 0
    app.create("second")
    with pytest.raises(app.CLIENT.exceptions.LimitExceededException):
        app.create("third")

@pytest.mark.dynamo(tables="extra.json")
def test_the_tests_own_tables_are_added(orders, dynamo):
    assert app.tables() == ["extra", "orders"]
"""

LAYERS = """
import app, pytest

@pytest.fixture(scope="module")
def carts(dynamo_session):
    app.create("carts")

def test_the_module_comes_first(orders, dynamo):
    assert app.tables() == ["orders"]

def test_then_the_session(orders, users, dynamo):
    assert app.tables() == ["orders", "users"]
    app.put("a", "users")

def test_then_more_of_the_session(orders, users, stock, dynamo):
    assert (app.tables(), app.keys(), app.keys("users")) == (["orders", "stock", "users"], ["seed"], [])

def test_a_modules_fixture_that_names_the_session(orders, carts, dynamo):
    assert "carts" in app.tables()

def test_and_that_fixture_alone(carts):
    assert "carts" in app.tables()

def test_the_session_alone(users):
    assert app.tables() == ["stock", "users"]
"""

BY_REQUEST = """
import app, pytest

@pytest.fixture(scope="module")
def asks(request):
    request.getfixturevalue("dynamo_module")
    app.create("asked")
    yield
    app.drop("asked")

@pytest.fixture(scope="module")
def factory(request, dynamo_module):
    request.node.addfinalizer(app.tables)
    return lambda: request.addfinalizer(app.tables)

@pytest.mark.parametrize("key", ["a", "b"])
def test_a_test_asks(request, key):
    request.getfixturevalue("orders")
    app.put(key)
    assert app.keys() == [key, "seed"]

def test_a_fixture_asks(asks):
    assert "asked" in app.tables()

def test_a_finalizer_added_later(factory):
    factory()

def test_too_late(dynamo, request):
    with pytest.raises(pytest.fail.Exception, match="Name it among the test's arguments"):
        request.getfixturevalue("orders")
"""

IN_THE_BACKGROUND = """
import queue, subprocess, sys, threading
import app, pytest

SERVER = "import sys, app\\nfor line in sys.stdin: app.put(line.strip()); print(flush=True)"

@pytest.fixture(scope="module")
def server(orders):
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=-1, stdout=-1, text=True) as child:
        yield lambda key: (print(key, file=child.stdin, flush=True), child.stdout.readline())

asked, answered = queue.Queue(), queue.Queue()

@pytest.fixture(scope="module")
def worker(orders):
    def work():
        while asked.get():
            answered.put(app.keys())

    threading.Thread(target=work, daemon=True).start()
    yield
    asked.put(False)

@pytest.mark.parametrize("key", ["a", "b"])
def test_a_child_and_a_thread_follow_each_test(server, worker, key):
    server(key)
    asked.put(True)
    assert answered.get(timeout=20) == [key, "seed"]

def test_the_thread_is_still_served_during_a_test_without_the_fixture():
    asked.put(True)
    assert answered.get(timeout=20) == ["seed"]
"""

EXTRA = """
{"TableName": "extra", "BillingMode": "PAY_PER_REQUEST", "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
 "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}]}
"""


def test_each_test_starts_from_a_copy_of_the_narrowest_in_use(project, account, pytester):
    pytester.makefile(".json", extra=EXTRA)
    suites = {"test_a": COPIES, "test_b": LAYERS, "test_c": BY_REQUEST, "test_d": IN_THE_BACKGROUND}
    project(conftest=CONFTEST, **suites).assert_outcomes(passed=21)
    assert account.operations == []


FILES = """
import pytest

@pytest.fixture(scope="session")
def upload(dynamo_session):
    (dynamo_session.s3_dir / "bucket").mkdir()
    (dynamo_session.s3_dir / "bucket" / "shared").touch()

@pytest.mark.parametrize("name", ["a", "b"])
def test_files(upload, dynamo_module, dynamo, name):
    (dynamo.s3_dir / "bucket" / name).touch()
    assert sorted(path.name for path in (dynamo.s3_dir / "bucket").iterdir()) == [name, "shared"]
"""


def test_each_test_has_a_copy_of_the_shared_buckets(project, pytester):
    pytester.makepyfile(test_files=FILES)
    project().assert_outcomes(passed=2)


LARGE = """
import app, pytest, sqlite3

steps = []
connect = sqlite3.connect

def counted(*arguments, **keywords):
    connection = connect(*arguments, **keywords)
    connection.set_progress_handler(lambda: steps.append(1), 1)
    return connection

@pytest.fixture(scope="module")
def orders(dynamo_module):
    dynamo_module.create_table("orders", indexes={"by-shop": "shop"})
    dynamo_module.load("orders", [{"id": str(number), "shop": "a"} for number in range(5000)])
    sqlite3.connect = counted

@pytest.mark.parametrize("key", ["a", "b"])
def test_copy(orders, key):
    steps.clear()
    app.put(key)
    table = app.CLIENT.describe_table(TableName="orders")["Table"]
    assert (table["ItemCount"], table["GlobalSecondaryIndexes"][0]["ItemCount"]) == (5001, 5000)
    assert 0 < len(steps) < 5000
"""


def test_a_copy_has_its_totals_without_reading_each_item(project):
    project(test_large=LARGE).assert_outcomes(passed=2)
