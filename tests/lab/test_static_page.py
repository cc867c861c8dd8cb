"""The static page, opened from disk in an offline browser."""

import json

import pytest
from playwright.sync_api import expect
from scripted_lab import UNSAFE_TEXT

from crucible.lab import executions
from crucible.lab.checked import JOURNEY_NAMES, CheckedProvider, samples
from crucible.lab.journey import STAGES
from crucible.lab.page import PAGE_PATH


@pytest.fixture
def page(browser):
    page, errors = browser.new_context(offline=True, viewport={"width": 360, "height": 700}).new_page(), []
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or errors.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto((samples.REPOSITORY_ROOT / PAGE_PATH).as_uri())
    yield page
    assert not errors
    page.context.close()


def focus_with_tab(page, selector):
    for _ in range(30):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {selector}")


def select_option(page, name, index):
    focus_with_tab(page, f"[name={name}]")
    for key in ["Space", *["ArrowDown"] * index]:
        page.keyboard.press(key)


def type_text(page, name):
    focus_with_tab(page, f"[name={name}]")
    page.keyboard.insert_text(UNSAFE_TEXT)


def submit_form(page, stage):
    focus_with_tab(page, "main button")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text(STAGES[stage - 1])
    expect(page.get_by_text("VERIFIED REPLAY", exact=True)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert not page.locator("img[src=x]").count()


def advance_to_diagnostic(page, name):
    select_option(page, "journey", JOURNEY_NAMES.index(name))
    for stage in (1, 2, 3):
        submit_form(page, stage)


@pytest.mark.parametrize(("name", "position"), [("attention", 0), ("attention", 2), ("verifier", 1), ("verifier", 3)])
def test_all_stages_complete_by_keyboard_at_phone_width(page, name, position):
    provider = CheckedProvider(name)
    execution = executions.load_verified_executions(
        provider, samples.REPOSITORY_ROOT / executions.EXECUTIONS_DIRECTORY
    ).by_position[position]
    advance_to_diagnostic(page, name)
    type_text(page, "prediction")
    select_option(page, "position", position)
    select_option(page, "confidence", 2)
    submit_form(page, 3)
    submit_form(page, 4)
    expect(page.locator(".lab-weight b")).to_have_text(["80%" if index == position else "7%" for index in range(4)])
    submit_form(page, 5)
    assert page.locator(".lab-code").text_content() == provider.experiment.code
    submit_form(page, 6)
    assert page.locator(".lab-output").text_content() == execution.output
    assert page.locator("[data-words=prediction]").text_content() == UNSAFE_TEXT
    submit_form(page, 7)
    name, value = page.locator(".lab-entry code").first.inner_text().split(" = ")
    assert float(value) == json.loads(execution.output)[name]
    submit_form(page, 8)
    transfer = provider.content.positions[position].transfer
    expect(page.locator("main")).to_contain_text(transfer.setting)
    expect(page.locator("main")).not_to_contain_text(transfer.explanation)
    select_option(page, "option", 1)
    type_text(page, "reason")
    submit_form(page, 8)
    expect(page.locator("main")).to_contain_text("matches the key" if transfer.answer == 1 else "The key differs")


def test_evidence_requires_prediction_and_reload_keeps_it_locked(page):
    advance_to_diagnostic(page, "attention")
    page.fill("#prediction", "  ")
    select_option(page, "position", 1)
    select_option(page, "confidence", 0)
    submit_form(page, 3)
    expect(page.locator("nav button:enabled")).to_have_count(3)
    expect(page.locator("#prediction")).to_be_focused()
    type_text(page, "prediction")
    submit_form(page, 3)
    page.reload()
    expect(page.locator("[data-words=prediction]")).to_have_text(UNSAFE_TEXT)
    expect(page.locator("textarea")).to_have_count(0)
    page.get_by_role("button", name="Concept Atlas").click()
    assert page.locator(".lab-atlas").evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    page.click("#restart")
    expect(page.locator("nav button:enabled")).to_have_count(1)
