import gc

import pytest

from mockdynamo import UserError
from mockdynamo.collector import rare_collections


def test_items_are_loaded_and_listed_with_hardly_a_collection(dynamo):
    dynamo.create_table("orders")
    items = [{"id": str(number), "lines": [{"sku": "a"}] * 5} for number in range(1000)]
    before = sum(generation["collections"] for generation in gc.get_stats())
    dynamo.load("orders", items)
    assert len(dynamo.items("orders")) == 1000
    assert sum(generation["collections"] for generation in gc.get_stats()) - before < 5


def test_the_threshold_is_put_back_after_an_error_and_after_uses_that_overlap(dynamo):
    usual = gc.get_threshold()
    with pytest.raises(UserError):
        dynamo.load("missing", [])
    first, second = rare_collections(), rare_collections()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert gc.get_threshold() == usual
