"""What the report makes of a global table."""

import pytest

from tests.advice.runs import KB, Run


def test_each_replica_is_priced_and_all_get_one_billing_mode():
    run = Run(burst=0)
    run.send("UpdateTable", ReplicaUpdates=[{"Create": {"RegionName": "eu-west-1"}}])
    run.put("read", 400 * KB)
    run.control("usage", clear=True)
    for second in range(60):  # steady reads here, and for the replica only writes, in two spikes
        for _ in range(3):
            run.send("GetItem", Key={"pk": {"S": "read"}}, ConsistentRead=True)
        if second in (0, 30):
            run.put("written", 20 * KB)
        run.wait(1000)

    report = run.report()
    there, here = report["plans"]
    assert (there["region"], there["write"]) == ("eu-west-1", here["write"])
    assert there["options"][0]["monthly_cost"] == pytest.approx(40 / 60 * 730 * 3600 * 0.625 / 1e6, rel=0.02)
    assert min(there["options"], key=lambda option: option["monthly_cost"])["mode"] == "on_demand"
    assert "on_demand" not in (there["recommended"], here["recommended"])
    assert "Replicas share one billing mode" in there["verdict"]
    assert (report["requests"], report["write_units"]) == (182, 80)


def test_a_printed_measurement_names_the_regions(dynamo):
    dynamo.create_table("orders", replicas="eu-west-1")
    with dynamo.measure() as usage:
        dynamo.client().put_item(TableName="orders", Item={"id": {"S": "a"}})
    assert [line.partition(":")[0] for line in str(usage).splitlines()[1:]] == [
        "  orders (us-east-1)",
        "  orders (eu-west-1)",
    ]
