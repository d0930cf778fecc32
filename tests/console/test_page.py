"""The page in real Chromium, against real services."""

import asyncio
import base64
import json
import math
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect, sync_playwright

from shadowhound.adapters import bundles
from shadowhound.adapters.keys import public_key, signing_key
from shadowhound.rpc.channels import open_blocking_channel
from shadowhound.v1 import adapters_pb2
from shadowhound.v1.adapters_pb2_grpc import AdaptersStub
from tests.console.conftest import MARKUP, PATIENT, SCENE, TOKEN, is_idle, is_moving
from tests.console.test_mcp import agent_for
from tests.stacks import patient_stack

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
HAS_COLOUR = """([r, g, b]) => {
  const map = document.querySelector("#map");
  const { data } = map.getContext("2d").getImageData(0, 0, map.width, map.height);
  for (let at = 0; at < data.length; at += 4)
    if (data[at] === r && data[at + 1] === g && data[at + 2] === b) return true;
}"""
SCAN, ROUTE = [0xDC, 0xEB, 0xF7], [0x6C, 0xB2, 0xFF]

pytestmark = pytest.mark.browser
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser, stack, web):
    """Opens the page. It must raise no error, ask no other site for anything, and run nobody's markup."""
    pages, faults = [], []

    def open_page(token=TOKEN, address=None, **device):
        url = f"http://{address or stack.address('console')}/"
        page = browser.new_context(**{"viewport": {"width": 1000, "height": 700}} | device).new_page()
        pages.append(page)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url)
        )
        page.goto(f"{url}#token={token}")
        if token == TOKEN:
            page.wait_for_selector(".linked #readout div")
        return page

    yield open_page
    faults += [page.url for page in pages if page.evaluate("window.ran")]
    for page in pages:
        page.context.close()
    assert faults == []


def drawn(page, colour):
    while not page.evaluate(HAS_COLOUR, colour):
        page.wait_for_timeout(50)


def test_a_wrong_token_is_asked_for_again_and_the_right_one_leaves_the_address_bar(visit):
    page = visit("wrong")
    expect(page.locator("#sign-in")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    expect(page.locator("nav")).to_be_hidden()
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#state")).to_have_text("Ready")
    assert "token" not in page.url
    expect(page.locator("#loop")).to_contain_text(re.compile(r"Loop \d+ Hz"))
    expect(page.locator("#services")).to_contain_text("Cortexup")
    expect(page.locator("#camera")).to_contain_text("The mock body has no camera")
    drawn(page, SCAN)


def test_a_plan_is_shown_changed_approved_and_replayed_and_all_words_stay_text(visit, web):
    page, order = visit(), f"do a pirouette {MARKUP}"
    page.get_by_label("Ask before each plan").check()
    page.get_by_label("Order").fill(order)
    page.keyboard.press("Enter")
    expect(page.locator(".question .reasoning")).to_have_text(f"A spin. {MARKUP}")
    assert not is_moving(web.get("/api/status").json())
    page.get_by_label("Or say what to change").fill("smaller")
    page.keyboard.press("Enter")
    expect(page.locator(".question code")).to_have_text("nav.rotate degrees=5")
    page.get_by_role("button", name="Run it").click()
    expect(page.locator(".step.succeeded")).to_contain_text("Turned 5°")
    expect(page.locator(".result")).to_contain_text(MARKUP)
    expect(page.locator("#story h3")).to_have_text(order)

    web.until("/api/status", lambda status: not status["log"]["pending"])
    page.get_by_role("button", name="History").click()
    expect(page.locator("#replay h2")).to_have_text(order)
    page.get_by_label("Time in the mission").fill("0")
    expect(page.locator("#lines li").last).to_have_class("ahead")
    page.get_by_label("Speed").select_option("16×")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#lines .ahead")).to_have_count(0)
    drawn(page, SCAN)
    page.get_by_role("button", name="Good").click()
    expect(page.locator("#rating")).to_contain_text("Rated good")
    assert page.locator("main img[src=x]").count() == 0


def test_a_click_sends_the_robot_there_and_escape_stops_it(visit, web):
    page, before = visit(), web.get("/api/scene").json()["step"]["pose"]
    box = page.locator("#map").bounding_box()
    metre = min(box["width"], box["height"]) / 7
    page.mouse.click(box["x"] + box["width"] / 2 - 2 * metre, box["y"] + box["height"] / 2 - metre)
    assert is_idle(web.get("/api/status").json())
    page.get_by_role("button", name="Go here").click()
    goal = web.until("/api/scene", lambda scene: scene["route"])["step"]["decision"]["goal_xy"]
    assert math.dist(goal.values(), (before["x"] - 2, before["y"] + 1)) < 0.4  # it may have been coasting
    drawn(page, ROUTE)
    expect(page.locator(".step.running")).to_contain_text("m to go")
    page.keyboard.press("Escape")
    expect(page.locator(".result")).to_contain_text("Stopped")


def test_keys_drive_only_from_the_pad_and_only_while_they_are_held(visit, web):
    page = visit()
    page.locator("#health").click()
    page.keyboard.down("s")
    assert page.locator("#pad .held").count() == 0
    page.keyboard.up("s")
    page.get_by_text("click here to use the keys").click()
    for let_go in (lambda: page.keyboard.up("a"), page.get_by_label("Order").focus):
        page.keyboard.down("a")
        assert web.until("/api/status", is_moving)["body"]["command"]["wz"] > 0
        let_go()
        web.until("/api/status", is_idle)
    expect(page.locator(".result")).to_contain_text("Done")


def test_on_a_phone_a_finger_drives_and_the_emergency_stop_is_always_in_view(visit, web):
    page = visit(**PHONE)
    touch, box = page.context.new_cdp_session(page), page.get_by_label("Turn right").bounding_box()
    finger = [{"x": box["x"] + 10, "y": box["y"] + 10}]
    touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": finger})
    assert web.until("/api/status", is_moving)["body"]["command"]["wz"] < 0
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    web.until("/api/status", is_idle)

    for view in ("History", "Learning", "Live"):
        page.get_by_role("button", name=view, exact=True).tap()
        page.evaluate("scrollTo(0, 1e6)")
        expect(page.locator("#estop")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    page.locator("#estop").tap()
    expect(page.locator("#trouble")).to_contain_text("latched")
    assert web.do("turn left")["reason"] == "emergency_stop"
    expect(page.locator("#story h3")).to_have_text("turn left")  # which another client began
    page.get_by_role("button", name="Release").tap()
    expect(page.locator("#state")).to_have_text("Ready")

    page.context.set_offline(True)
    expect(page.locator("#state")).to_have_text("No contact")
    page.locator("#estop").tap()
    expect(page.locator("#alarm")).to_contain_text("NOT STOPPED")


def test_neither_a_slow_history_nor_a_stale_link_holds_up_the_emergency_stop(visit, web):
    page, searches = visit(), []
    other = page.context.new_page()
    other.goto(f"{page.url}#token=a-token-since-revoked")
    expect(other.locator("#state")).to_have_text("Signed out")
    page.bring_to_front()
    page.route(re.compile(r"/api/missions\?"), lambda route, _: searches.append(route))  # none is answered
    page.get_by_role("button", name="History").click()
    page.get_by_label("Search missions").press_sequentially("red ball")
    page.locator("#estop").click()
    expect(page.locator("#trouble")).to_contain_text("latched")
    assert len(searches) == 1  # six would take all of the browser's connections
    searches[0].abort()


def ship_a_bundle(stack, folder):
    key, night = signing_key(stack.settings.data_dir), "20270131_030000"
    verdict = {
        "kind": "navigation",
        "passed": True,
        "why": MARKUP,
        "measure": "s",
        "before": 12.5,
        "after": 9,
    }
    contents = {bundles.GATE: {"verdicts": [verdict]}, bundles.DATA: {}, bundles.NAVIGATION: {}}
    for name, content in contents.items():
        (folder / name).write_text(json.dumps(content))
    manifest = bundles.Manifest(
        version=1,
        robot=stack.settings.robot_id,
        night=night,
        signer=public_key(key),
        base_model=None,
        source=bundles.Source(domain="sim", missions=7, through_ns=0),
        learned={"navigation": 1},
        files={name: bundles.Digest.of(folder / name) for name in contents},
    ).model_dump_json()
    pieces = [adapters_pb2.BundlePiece(manifest=manifest.encode(), signature=key.sign(manifest.encode()))]
    pieces += [adapters_pb2.BundlePiece(path=name, data=(folder / name).read_bytes()) for name in contents]
    html = (
        b"<style>h1 {color: rgb(1, 2, 3)}</style><h1>Quicker</h1><script>document.body.append('ran')</script>"
    )
    with open_blocking_channel(stack.address("brainstem"), stack.settings) as channel:
        AdaptersStub(channel).Stage(iter(pieces))
        outcome = adapters_pb2.NightOutcome(night=night, summary=f"Shipped. {MARKUP}")
        AdaptersStub(channel).ReportNight(adapters_pb2.NightReport(outcome=outcome, html=html))


def test_a_nights_bundle_and_report_are_shown_and_the_bundle_is_rolled_back(visit, stack, web, tmp_path):
    ship_a_bundle(stack, tmp_path)
    page = visit()
    page.get_by_role("button", name="Learning").click()
    expect(page.locator("#night")).to_contain_text(f"Shipped. {MARKUP}")
    expect(page.locator(".verdict")).to_have_text(f"Navigation{MARKUP}")
    report = page.frame_locator("#reports iframe")
    expect(report.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    assert report.locator("body").inner_text() == "Quicker"
    page.get_by_role("button", name="Roll back to this").click()
    page.get_by_role("button", name="Roll back", exact=True).click()
    expect(page.locator(".bundle").first).to_contain_text("barred")
    web.until("/api/status", lambda status: status["ready"] and status["adapters"]["active"] == 0)


def test_the_page_and_an_agent_see_the_ball_through_the_camera(visit, tmp_path):
    async def through_mcp():
        async with agent_for(sighted) as agent:
            return await agent.call_tool("camera")

    (tmp_path / "room.yaml").write_text(repr(SCENE))
    budgets = PATIENT | {"perception": {"frame_timeout_s": 60}}
    options = {"scene": tmp_path / "room.yaml", "robot_type_given": "mujoco", "web_token": TOKEN}
    # Playwright has this thread's event loop.
    with patient_stack(tmp_path, budgets, **options) as sighted, ThreadPoolExecutor(1) as aside:
        sighted.start("brainstem", "avatar", "console")
        aside.submit(asyncio.run, sighted.ready()).result()
        page = visit(address=sighted.address("console"))
        expect(page.locator(".box")).to_contain_text("red ball")
        expect(page.locator("#camera img")).not_to_have_js_property("naturalWidth", 0)
        seen = aside.submit(asyncio.run, through_mcp()).result()
    assert seen.structured_content["boxes"][0]["detection"]["label"] == "red ball"
    assert base64.b64decode(seen.content[1].data).startswith(b"\xff\xd8")
