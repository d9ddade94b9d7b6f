import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mockdynamo.errors import UserError
from mockdynamo.files.documents import read_document
from tests.core.driver import counting
from tests.files.tables.support import SAMPLES, declared

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "300"))
TEMPLATES = ["create-table.json", "describe-table.json", "sam.yaml", "cdk.template.json", "serverless.yml"]
TEMPLATES += ["scaled.yaml", "terraform-plan.json", "workbench.json"]
ORDERS = json.loads((SAMPLES / "create-table.json").read_text())
BY_STATUS = {
    "IndexName": "by-status",
    "KeySchema": [{"AttributeName": "status", "KeyType": "HASH"}],
    "Projection": {"ProjectionType": "ALL"},
}
CLOUDFORMATION = """
Parameters:
  Stage: {Type: String, Default: dev}
  Bare: {Type: String}
  Names: {Type: CommaDelimitedList, Default: "one, two"}
  Stored: {Type: "AWS::SSM::Parameter::Value<String>", Default: /shop/table}
Conditions:
  Dev: !And [!Equals [!Ref Stage, dev], !Or [!Equals [1, 2], !Equals [true, "true"]]]
  Loop: !Not [!Condition Loop]
Resources:
  Orders:
    Type: AWS::Serverless::SimpleTable
    Properties:
      TableName: %s
"""
SERVERLESS = """
service: shop
custom:
  loop: ${self:custom.loop}
  names: [first, second]
params:
  default: {size: large, colour: red}
  dev: {size: small}
resources:
  - Resources:
      Orders:
        Type: AWS::Serverless::SimpleTable
        Properties:
          TableName: %s
"""


def sample(name):
    return list(declared(SAMPLES / name).tables.values())


@pytest.fixture
def read(tmp_path):
    def read(text, name="tables.yml", encoding="utf-8", **parameters):
        (tmp_path / name).write_text(text, encoding)
        return list(declared(tmp_path / name, **parameters).tables.values())

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requests_are_read_alone_or_in_a_list(read, encoding):
    assert [table.request for table in read(json.dumps(ORDERS), "t.json", encoding)] == [ORDERS]
    both = [ORDERS, ORDERS | {"TableName": "other"}]
    assert [table.request for table in read(json.dumps(both), "t.json", encoding)] == both


def test_a_description_becomes_the_request_that_made_it():
    assert sample("describe-table.json")[0].request == {
        "TableName": "orders",
        "AttributeDefinitions": [{"AttributeName": name, "AttributeType": "S"} for name in ("id", "status")],
        "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
        "BillingMode": "PAY_PER_REQUEST",
        "GlobalSecondaryIndexes": [BY_STATUS],
        "SSESpecification": {"Enabled": True, "SSEType": "KMS"},
        "TableClass": "STANDARD_INFREQUENT_ACCESS",
        "DeletionProtectionEnabled": True,
    }


def test_a_sam_template_gives_the_tables_whose_conditions_hold():
    orders, sessions = sample("sam.yaml")
    assert (orders.label, orders.ttl_attribute, orders.recovery_days) == (
        f"{SAMPLES / 'sam.yaml'}: Orders",
        "expires",
        35,
    )
    assert orders.request == ORDERS | {
        "TableName": "dev-orders-eu-west-2",
        "StreamSpecification": {"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"},
        "SSESpecification": {"Enabled": True, "SSEType": "KMS"},
        "Tags": [{"Key": "since", "Value": "2026-03-01"}, {"Key": "team", "Value": "007"}],
    }
    assert (sessions.ttl_attribute, sessions.recovery_days) == (None, None)
    assert sessions.request == {
        "TableName": "Sessions",
        "AttributeDefinitions": [{"AttributeName": "token", "AttributeType": "B"}],
        "KeySchema": [{"AttributeName": "token", "KeyType": "HASH"}],
        "BillingMode": "PAY_PER_REQUEST",
        "SSESpecification": {"Enabled": True},
        "Tags": [{"Key": "stage", "Value": "dev"}],
    }


def test_a_global_table_is_its_replica_in_this_region():
    (carts,) = sample("cdk.template.json")
    assert carts.recovery_days == 35
    assert carts.request["TableName"] == "Carts1A2B3C4D"
    assert carts.request["ProvisionedThroughput"] == {"ReadCapacityUnits": 7, "WriteCapacityUnits": 2}
    units = {"ReadCapacityUnits": 8, "WriteCapacityUnits": 3}
    assert carts.request["GlobalSecondaryIndexes"] == [BY_STATUS | {"ProvisionedThroughput": units}]


def test_serverless_variables_and_anchors_are_followed(monkeypatch):
    assert sample("serverless.yml")[0].request == {
        "TableName": "shop-test-orders",
        "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "N"}],
        "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
        "ProvisionedThroughput": {"ReadCapacityUnits": 1, "WriteCapacityUnits": 1},
    }
    monkeypatch.setenv("SHOP_TABLE", "carts")
    assert sample("serverless.yml")[0].request["TableName"] == "shop-test-carts"


def test_serverless_resources_may_be_in_other_files(read, tmp_path):
    (tmp_path / "names.json").write_text('{"dev": {"table": "from-file"}}')
    (tmp_path / "part.yml").write_text(CLOUDFORMATION % "${file(names.json):${sls:stage}.table}")
    (table,) = read("service: shop\nresources:\n  - ${file(./part.yml)}\n")
    assert table.request["TableName"] == "from-file"


@pytest.mark.parametrize(
    ("template", "expression", "name"),
    [
        (CLOUDFORMATION, "!Join ['-', [!Ref Stage, !Ref 'AWS::NoValue', 1.10]]", "dev-1.10"),
        (CLOUDFORMATION, "!Select [1, !Ref Names]", "two"),
        (CLOUDFORMATION, "!Select ['0', !Split ['-', !Ref 'AWS::Region']]", "eu"),
        (CLOUDFORMATION, "!Sub ['${A}.${AWS::StackName}.${!B}', {A: !Ref Stage}]", "dev.local.${B}"),
        (CLOUDFORMATION, "{'Fn::If': [Dev, 'on', !Ref Bare]}", "on"),
        (CLOUDFORMATION, "!Join ['-', [on, No, TRUE, N, 'Yes']]", "true-false-true-N-Yes"),
        (SERVERLESS, "!Join ['-', [on, No, TRUE, N]]", "on-No-true-N"),
        (CLOUDFORMATION, "!FindInMap [No, Such, Key, {DefaultValue: other}]", "other"),
        (CLOUDFORMATION, "!Ref AWS::NoValue", "Orders"),
        (SERVERLESS, "${param:size}-${param:colour}-${aws:region}", "small-red-eu-west-2"),
        (SERVERLESS, "${opt:name, ${self:custom.names.1}, ${ssm:/unused}}", "second"),
        (SERVERLESS, "${ssm:/name, 'a,b}'}", "a,b}"),
        (SERVERLESS, "!Sub ${AWS::StackName}-${opt:stage, self:provider.stage}", "shop-dev-dev"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_expressions_are_resolved(read, template, expression, name):
    assert read(template % expression)[0].request["TableName"] == name


@pytest.mark.parametrize(
    ("template", "expression", "cause"),
    [
        (CLOUDFORMATION, "!Ref Bare", "'Bare' has no Default"),
        (CLOUDFORMATION, "!Ref Stored", "Parameter Store"),
        (CLOUDFORMATION, "!GetAtt Bucket.Arn", "Fn::GetAtt Bucket.Arn"),
        (CLOUDFORMATION, "!Sub ${Bucket}-x", "'Bucket'"),
        (CLOUDFORMATION, "'{{resolve:ssm:name}}'", "resolve:ssm"),
        (CLOUDFORMATION, "!If [Loop, a, b]", "refers to itself"),
        (CLOUDFORMATION, "!Select [2, !Ref Names]", "entry 2"),
        (CLOUDFORMATION, "[a]", "expected text, found a list"),
        (SERVERLESS, "${env:NO_SUCH_VARIABLE}", "env:NO_SUCH_VARIABLE"),
        (SERVERLESS, "${self:custom.loop}", "refers to itself"),
        (SERVERLESS, "${file(names.js):table}", "not run"),
        (SERVERLESS, "${file(names.js):table, 'other'}", "not run"),
        (SERVERLESS, "${self:service", "not closed"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_cannot_be_resolved_is_named(read, template, expression, cause):
    with pytest.raises(UserError, match=rf"tables\.yml: Orders: TableName: .*{cause}"):
        read(template % expression)


@pytest.mark.parametrize(("default", "units"), [("True", 5), ("yes", 5), ("ON", 5), ("'True'", 9), ("No", 9)])
def test_a_bare_boolean_equals_the_text_true_or_false(read, default, units):
    (table,) = read(f"""
        Parameters: {{Small: {{Type: String, Default: {default}}}}}
        Mappings: {{Writes: {{True: {{Units: 5}}}}}}
        Conditions: {{IsSmall: !Equals [!Ref Small, "true"]}}
        Resources:
          Orders:
            Type: AWS::Serverless::SimpleTable
            Properties:
              ProvisionedThroughput:
                ReadCapacityUnits: !If [IsSmall, 5, 9]
                WriteCapacityUnits: !FindInMap [Writes, !Ref Small, Units, {{DefaultValue: 9}}]
    """)
    assert table.request["ProvisionedThroughput"] == {"ReadCapacityUnits": units, "WriteCapacityUnits": units}


@pytest.mark.parametrize(
    ("heading", "name"),
    [("", "a-test"), ("frameworkVersion: '3'\nuseDotenv: true", "a-test"), ("frameworkVersion: ^3.1", "x-y")],
)
def test_serverless_reads_dotenv_files_where_the_framework_does(read, tmp_path, heading, name):
    (tmp_path / ".env").write_text("SHOP_STAGE=test\nSHOP_A=a\nSHOP_B=b")
    (tmp_path / ".env.test").write_text("SHOP_B='test' # wins")
    service = heading + "\nprovider:\n  stage: ${env:SHOP_STAGE, 'dev'}" + SERVERLESS
    assert read(service % "${env:SHOP_A, 'x'}-${env:SHOP_B, 'y'}")[0].request["TableName"] == name


def test_the_parts_and_extensions_of_serverless_resources_are_merged(read):
    more = """
  - Resources: {Orders: {Properties: {PrimaryKey: {Name: order, Type: String}}}}
  - extensions: {Orders: {Properties: {TableName: extended}}}
"""
    (table,) = read(SERVERLESS % "first" + more)
    assert (table.request["TableName"], table.request["KeySchema"][0]["AttributeName"]) == ("extended", "order")


def test_a_description_keeps_the_warmth_and_the_maximums_that_were_set(read):
    table = json.loads((SAMPLES / "describe-table.json").read_text())["Table"]
    table["WarmThroughput"]["WriteUnitsPerSecond"] = 9000
    table["OnDemandThroughput"] = {"MaxReadRequestUnits": -1, "MaxWriteRequestUnits": 50}
    request = read(json.dumps(table))[0].request
    assert request["WarmThroughput"] == {"WriteUnitsPerSecond": 9000}
    assert request["OnDemandThroughput"] == {"MaxWriteRequestUnits": 50}


@pytest.mark.parametrize(
    ("template", "expression", "parameters", "name"),
    [
        (CLOUDFORMATION, "!Sub ${Bare}-${Stage}", {"Bare": "a", "Stage": "prod"}, "a-prod"),
        (CLOUDFORMATION, "!If [Dev, a, !Select [2, !Ref Names]]", {"Stage": "prod", "Names": "x,y,z"}, "z"),
        (CLOUDFORMATION, "!Sub ${AWS::StackName}-${Stored}", {"AWS::StackName": "shop", "Stored": "a"}, "shop-a"),
        (CLOUDFORMATION, "!ImportValue shop-table", {"shop-table": "a"}, "a"),
        (SERVERLESS, "${sls:stage}-${param:size}-${opt:stage}", {"Stage": "prod"}, "prod-large-prod"),
        (SERVERLESS, "${param:size}-${env:A}-${ssm:/b, 'x'}", {"size": "s", "A": "a", "ssm:/b": "b"}, "s-a-b"),
    ],
    ids=lambda value: "" if "\n" in value else None,
)
def test_parameters_replace_defaults(read, template, expression, parameters, name):
    assert read(template % expression, **parameters)[0].name == name


def test_a_parameter_must_have_an_allowed_value(read):
    template = CLOUDFORMATION.replace("Default: dev", "AllowedValues: [dev, prod]") % "!Ref Stage"
    with pytest.raises(UserError, match="'Stage' must be one of dev, prod, not 'test'"):
        read(template, Stage="test")


LOOPS = """
Parameters:
  Shops: {Type: CommaDelimitedList, Default: "a-1,b-2"}
Conditions:
  Fn::ForEach::Conditions: [Shop, !Ref Shops, {"Is&{Shop}": !Equals [!Ref Shop, a-1]}]
Resources:
  Fn::ForEach::Shops:
    - Shop
    - !Ref Shops
    - Fn::ForEach::Kinds:
        - Kind
        - [Orders, Carts]
        - ${Kind}&{Shop}:
            Type: AWS::Serverless::SimpleTable
            Properties:
              TableName: !If ["Is&{Shop}", !Sub "${Shop}.${Kind}.${AWS::Region}", !Ref AWS::NoValue]
              PrimaryKey: {Name: !Ref Kind, Type: String}
              Tags: {Fn::ForEach::Tags: [Tag, [x, y], {"${Tag}": !Ref Shop}]}
"""


def test_loops_make_resources_conditions_and_properties(read):
    tables = read(LOOPS)
    assert [table.name for table in tables] == ["a-1.Orders.eu-west-2", "a-1.Carts.eu-west-2", "Ordersb2", "Cartsb2"]
    assert tables[3].request["KeySchema"][0]["AttributeName"] == "Carts"
    assert tables[3].request["Tags"] == [{"Key": "x", "Value": "b-2"}, {"Key": "y", "Value": "b-2"}]


LOOP_BOMB = "Resources: " + "{Fn::ForEach::A: [a, [1, 2, 3, 4, 5, 6, 7, 8, 9], " * 12 + "{}" + "]}" * 12
ALIAS_BOMB = "a0: &a0 {x: y}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
VARIABLE_BOMB = SERVERLESS % "${self:a60}" + "a0: ''\n"
VARIABLE_BOMB += "".join(f"a{n + 1}: ${{self:a{n}}}${{self:a{n}}}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "declares no DynamoDB table"),
        ("name: other", "expected a CreateTable request"),
        ("service: shop", "declares no DynamoDB table"),
        ("a: b\n c: d", "line 2: bad YAML"),
        ('{\n"a": }', "line 2: bad JSON"),
        ("a: &a [*a]", "recursive"),
        ("a: " + "[" * 100_000, "nest"),
        ("[" * 100_000, "nested too deeply"),
        (ALIAS_BOMB, "too many values"),
        (VARIABLE_BOMB, "expand too far"),
        (LOOP_BOMB, "expand too far"),
        (LOOPS.replace(', Default: "a-1,b-2"', ""), "'Shops' has no Default"),
        (LOOPS.replace("${Kind}&", "Shop&"), "two resources named 'Shopa1'"),
        (json.dumps([ORDERS, ORDERS]), "'orders' more than once"),
        (json.dumps(ORDERS | {"GlobalSecondaryIndex": []}), "did you mean 'GlobalSecondaryIndexes'"),
        (json.dumps(ORDERS).replace("10", '"ten"'), "orders: ProvisionedThroughput.WriteCapacityUnits: .*'ten'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(UserError, match=f"bad-file.*{cause}"):
        read(text, "bad-file")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*absent\.yml"):
        declared(tmp_path / "absent.yml")


WORDS = st.sampled_from(
    [
        "Ref",
        "Condition",
        "Fn::If",
        "Fn::Sub",
        "Fn::Join",
        "Fn::Select",
        "Fn::FindInMap",
        "Fn::Split",
        "Stage",
        "IsProd",
        "AWS::NoValue",
        "${Stage}",
        "${self:custom}",
        "${self:}",
        "${file(.)}",
        "${param:x}",
        "0",
        "true",
        "Type",
        "Region",
    ]
)
TREES = st.recursive(
    st.none() | st.booleans() | WORDS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=1),
    max_leaves=5,
)


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


@settings(derandomize=True, deadline=None, max_examples=EXAMPLES)
@given(st.sampled_from(TEMPLATES), st.randoms(use_true_random=True), TREES, st.booleans())
def test_a_damaged_file_gives_tables_or_one_line(tmp_path_factory, name, random, tree, as_bytes):
    if as_bytes:
        data = bytearray((SAMPLES / name).read_bytes())
        data[random.randrange(len(data))] = random.choice(b"\0\xff\n\t {}[]!&*:-$'\"")
    else:
        document = read_document(SAMPLES / name)
        parent, key = random.choice(list(places(document)))
        parent[key] = tree
        data = json.dumps(document, default=float).encode()
    path = tmp_path_factory.getbasetemp() / "damaged-tables"
    path.write_bytes(data)
    try:
        assert all(isinstance(table.request["TableName"], str) for table in declared(path).tables.values())
    except UserError as error:
        assert path.name in str(error)
        assert "\n" not in str(error)


def test_yaml_is_parsed_once_but_each_reader_has_its_own_tree_and_sees_an_edit(tmp_path):
    path = tmp_path / "names.yaml"
    path.write_text("".join(f"name{number}: [a, b]\n" for number in range(1000)))
    read_document(path)["name0"].clear()
    with counting() as work:
        assert read_document(path)["name0"] == ["a", "b"]
    assert work.calls < 100
    path.write_text(path.read_text().replace("b", "c"))
    assert read_document(path)["name0"] == ["a", "c"]
