import re

import pytest
from playwright.sync_api import expect

from tests.console.support import answering, hold, press, tab, toast
from tests.support import create_table


def test_a_table_is_created_and_deleted_by_keyboard(client, visit):
    page = visit()
    page.get_by_role("button", name="Create your first table").press("Enter")
    page.keyboard.type("things\n")
    expect(page.get_by_role("main")).to_contain_text("5 read and 5 write units")
    assert client.list_tables()["TableNames"] == ["things"]

    page.get_by_role("button", name="Create table").press("Enter")
    page.keyboard.type("things\n")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("already exists")
    with answering(page, discard=True):
        page.keyboard.press("Escape")

    page.get_by_role("button", name="Delete table").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("No tables yet")
    assert client.list_tables()["TableNames"] == []
    expect(visit(tab("items")).get_by_role("main")).to_contain_text("No such table")


def test_a_new_tables_names_are_trimmed_and_its_region_is_checked(dynamo, visit):
    page = visit()
    expect(page.get_by_role("main")).to_contain_text("AWS_DEFAULT_REGION=us-east-1")
    press(page, "Create your first table")
    page.get_by_label("Table name").fill("things ")
    page.get_by_label("Partition key", exact=True).fill("id ")
    region = page.get_by_label("Region", exact=True)
    region.fill("eu west 1")
    press(page, "Create")
    expect(region).to_be_focused()
    region.fill("eu-west-1")
    press(page, "Create")
    expect(page.get_by_role("main")).to_contain_text("eu-west-1  ·  5 read and 5 write units  ·  Key: id (S)")
    page.get_by_role("link", name="Tables", exact=True).click()
    expect(page.get_by_role("main")).to_contain_text("Point your application here")
    expect(page.get_by_role("main")).to_contain_text("1 table in eu-west-1")


@pytest.mark.dynamo(clock_start="2030-01-01T00:00:00Z")
def test_the_clock_advances_and_the_theme_is_kept(visit):
    page = visit()
    press(page, "Advance clock")
    page.keyboard.type("soon\n")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("such as 500ms")
    page.get_by_label("By", exact=True).fill("2d")
    page.keyboard.press("Enter")
    expect(page.locator("#clock")).to_contain_text(re.compile("2030-01-03 00:00"))

    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", "rgb(14, 19, 28)")


def test_a_frozen_server_shows_and_what_was_sent_cannot_be_cancelled(client, visit):
    create_table(client)
    page = visit(tab("metrics"))
    press(page, "Delete table")
    question = page.get_by_role("dialog")
    with hold(page, "**/_mockdynamo/**"):
        press(question, "Delete")
        expect(question).to_contain_text("It cannot be taken back")
        expect(question.get_by_role("button")).to_have_text(["Close", "Delete"])
        press(question, "Close")
        expect(page.locator("#offline")).to_be_visible()
    expect(toast(page)).to_have_text("Table things was deleted.")
    expect(page.locator("#offline")).to_be_hidden()


def test_the_list_scrolls_to_the_current_table_and_takes_the_arrow_keys(dynamo, visit):
    for n in range(90):
        dynamo.create_table(f"table-{n:02}")
    page = visit("table/us-east-1/table-80/metrics")
    expect(page.get_by_role("complementary").locator("[aria-current]")).to_be_in_viewport()
    page.get_by_role("button", name="Create table").focus()
    for key in "Tab", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("table-81")
    expect(page.get_by_role("link", name="Metrics")).to_be_focused()


def test_hot_keys_fit_a_laptop_and_the_item_editor_a_phone(dynamo, client, visit):
    create_table(client, gsi={"by-status": ["status"]})
    for _ in range(2):
        client.put_item(TableName="things", Item={"pk": {"S": "a"}, "status": {"S": "new"}})
    page = visit(tab("throttles"))
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.locator(".grid").evaluate("grid => grid.scrollWidth <= grid.clientWidth")

    page.set_viewport_size({"width": 390, "height": 800})
    press(visit(tab("items")), "Edit")
    assert page.get_by_label("Value of status").bounding_box()["width"] > 150
