"""`crucible lab` end to end in a browser: a checked journey, then a live one through the real Codex CLI."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import httpx2
import psutil
import pytest
from playwright.sync_api import expect
from scripted_lab import (
    MARKUP,
    MATERIAL,
    UNSAFE_TEXT,
    make_atlas_reply,
    make_conclusion_reply,
    make_design_reply,
    make_experiment,
)

from crucible.lab import files
from crucible.lab.journey import STAGES

TIMEOUT_MS = 120_000


def run_first_cell(page):
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Shift+Enter")


def open_before_kernel_is_ready(page, url):
    """Run the cell before the kernel starts, check for the notification, and run it again."""
    pending_routes = []
    page.route(
        "**/api/sessions*",
        lambda route: pending_routes.append(route) if route.request.method == "POST" else route.fallback(),
    )
    with page.expect_request(lambda request: request.method == "POST" and "/api/sessions" in request.url):
        page.goto(url)
    run_first_cell(page)
    page.get_by_text("is still initializing").wait_for()
    pending_routes[0].fallback()
    page.unroute("**/api/sessions*")
    page.get_by_title("Hide notification").click()
    # The status bar shows the kernel's real state, whereas the toolbar's indicator is idle from the start.
    page.get_by_text("Python 3 (ipykernel) | Idle").wait_for(state="attached")
    run_first_cell(page)


@pytest.fixture
def lab(tmp_path, codex, browser):
    directory_variables = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(tmp_path / name) for name in directory_variables}
    command = [sys.executable, "-m", "crucible", "lab", "--no-browser", "--allow-root"]
    command += ["--folder", "my journeys", "--effort", "low"]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            server_info = None
            while not server_info:
                assert server.poll() is None, (tmp_path / "log").read_text()
                time.sleep(0.2)
                with suppress(StopIteration, ValueError):
                    server_info = json.loads(next(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")).read_text())
            page, external_urls = browser.new_page(viewport={"width": 1100, "height": 900}), []
            page.set_default_timeout(TIMEOUT_MS)
            page.route(
                lambda url: not url.startswith(server_info["url"]),
                lambda route: external_urls.append(route.request.url),
            )
            open_before_kernel_is_ready(page, f"{server_info['url']}?token={server_info['token']}")
            yield SimpleNamespace(page=page, url=server_info["url"], pid=server.pid, directory=tmp_path / "my journeys")
            assert not external_urls and not page.get_by_text("Jupyter news").count()
            page.close()
        finally:
            server.terminate()


def click_button(page, button, stage):
    page.locator(".lab").get_by_role("button", name=button).click()
    expect(page.locator(".lab h2")).to_have_text(STAGES[stage - 1], timeout=TIMEOUT_MS)
    expect(page.locator(".lab").get_by_text("Working…")).to_have_count(0, timeout=TIMEOUT_MS)
    assert not page.locator("img[src=x], .lab mjx-container").count()


def type_text(page, label, text):
    """Type `text` without waiting for the kernel to receive it."""
    page.get_by_label(label).fill(text[:-20])
    page.keyboard.type(text[-20:])


def lock_prediction(page, position=None):
    type_text(page, "Your prediction, and why", UNSAFE_TEXT)
    if position:
        page.get_by_label(position).check()
    page.get_by_label("80%").check()
    click_button(page, "Lock my prediction", 3)
    page.get_by_text("your prediction, locked").wait_for()


def lock_answer(page, option):
    page.get_by_label(option).check()
    type_text(page, "Your reason", UNSAFE_TEXT)
    click_button(page, "Lock my answer", 8)
    page.get_by_text("Your pick matches the key").wait_for()


def complete_checked_journey(page):
    page.get_by_label("One wide head").check()
    click_button(page, "Begin", 1)
    click_button(page, "Continue to Concept Atlas", 2)
    click_button(page, "Continue to Diagnostic", 3)
    click_button(page, "Lock my prediction", 3)
    expect(page.locator(".lab [role=alert]")).to_have_text("Write the prediction first.", timeout=TIMEOUT_MS)
    expect(page.get_by_role("button", name="6 Evidence")).to_be_disabled()
    lock_prediction(page, "They are equivalent")
    click_button(page, "All journeys", 1)
    click_button(page, "Resume", 3)
    click_button(page, "Continue to Hypotheses", 4)
    click_button(page, "Continue to Live Lab", 5)
    click_button(page, "Run it in the sandbox", 6)
    expect(page.locator(".lab-output")).to_contain_text('"routing_floor": 0.25')
    click_button(page, "Continue to Model Update", 7)
    click_button(page, "Continue to Transfer", 8)
    lock_answer(page, "One opacity for red")
    click_button(page, "Export as a notebook", 8)
    page.get_by_text("Exported as").wait_for()


def complete_live_journey(page, codex):
    codex.replies += [
        400,
        make_atlas_reply(),
        make_design_reply(code=f"raise ValueError({MARKUP!r})"),
        json.dumps(make_experiment()),
        make_conclusion_reply(),
    ]
    page.get_by_label("Paste material").check()
    type_text(page, "Your material", MATERIAL)
    type_text(page, "Your mastery objective", UNSAFE_TEXT)
    click_button(page, "Begin", 1)
    page.get_by_text("will be sent to OpenAI, through your signed-in Codex CLI (its default model, low").wait_for()
    assert not codex.requests
    click_button(page, "Send, and continue", 1)
    expect(page.locator(".lab [role=alert]")).to_contain_text("Codex failed", timeout=TIMEOUT_MS)
    click_button(page, "Send, and continue", 2)
    click_button(page, "Continue to Diagnostic", 3)
    lock_prediction(page)
    click_button(page, "Send, and continue", 4)
    click_button(page, "Continue to Live Lab", 5)
    click_button(page, "Run it in the sandbox", 6)
    expect(page.locator(".lab-stage .lab-alert")).to_contain_text(f"ValueError: {MARKUP}")
    click_button(page, "ask for a repair", 5)
    click_button(page, "Run it in the sandbox", 6)
    assert page.locator("[data-words=prediction]").text_content() == UNSAFE_TEXT
    click_button(page, "Send, and continue", 7)
    click_button(page, "Continue to Transfer", 8)
    lock_answer(page, MARKUP)


def test_checked_and_live_journeys_complete_on_token_protected_loopback_server(lab, codex):
    complete_checked_journey(lab.page)
    click_button(lab.page, "All journeys", 1)
    complete_live_journey(lab.page, codex)
    live, checked = map(files.load_journey, files.list_journeys(lab.directory))
    assert (live.source.text, len(live.calls), checked.checked, checked.calls) == (MATERIAL, 4, "attention", [])
    (exported,) = lab.directory.glob("one-wide-head*.ipynb")
    lab.page.locator(".jp-DirListing-item", has_text=exported.name).dblclick()
    paragraph = lab.page.locator(".jp-RenderedHTML p", has_text="onerror").first
    paragraph.scroll_into_view_if_needed()
    lab.page.wait_for_load_state("networkidle")
    assert paragraph.text_content() == UNSAFE_TEXT and not lab.page.locator("img[src=x], mjx-container").count()
    assert httpx2.get(f"{lab.url}api/contents", trust_env=False).status_code == 403
    processes = [psutil.Process(lab.pid), *psutil.Process(lab.pid).children(recursive=True)]
    sockets = [
        connection for process in processes for connection in process.net_connections() if connection.status == "LISTEN"
    ]
    assert {connection.laddr.ip for connection in sockets} == {"127.0.0.1"}
