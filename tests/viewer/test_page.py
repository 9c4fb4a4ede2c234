"""The page, in a real browser."""

import io
import json

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import heistjax
from examples import signpost
from heistjax.cli import main
from heistjax.replay import lighthouse_replay
from heistjax.viewer.watching import Episodes
from tests.support import by_hand, signposts
from tests.support.tools import program

pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.medium]

NASTY = "</script><img src=x onerror=alert(1)><!--\x1b[2J\u202e$title"
SHOWN = r"</script><img src=x onerror=alert(1)><!--\x1b[2J\u202e$title"

# Reads a board back from its tiles and from where its agents stand.
DRAWN = """svg => {
  const rows = [], glyph = (use) => String.fromCodePoint(use.getAttribute("href").split("-")[1]);
  for (const use of svg.children) {
    const [x, y] = use.style.transform.match(/\\d+/g) ?? [use.x.baseVal.value, use.y.baseVal.value];
    (rows[y] ??= [])[x] = glyph(use);
  }
  return rows.map((row) => row.join(""));
}"""


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a file. Any console message, error, dialog or further request fails the test."""
    trouble, pages = [], []

    def visit(path, **options):
        pages.append(page := browser.new_page(**{"reduced_motion": "reduce"} | options))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda found: trouble.append(found))
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def heists(tmp_path_factory):
    episodes = Episodes([by_hand.heist32(9), by_hand.heist32(2)], {"budget": [9, 2]})
    del episodes.traces[1].frames[21:]
    episodes.save(path := tmp_path_factory.mktemp("pages") / "un café.html")
    return episodes, path


def board(page):
    return page.locator("#board").evaluate(DRAWN)


def test_both_sliders_change_what_is_drawn(visit, heists):
    (rich, poor), page = heists[0].traces, visit(heists[1])
    assert board(page) == rich.scene(0).board
    page.get_by_role("slider", name="Tick").fill("30")
    assert board(page) == rich.scene(30).board != rich.scene(20).board
    expect(page.locator("#log li")).to_have_count(9)
    expect(page.locator("#gauges")).to_contain_text("characters spent9 of 18")
    own = {name: seen[1] for name, seen in rich.frames[30]["views"]["thief"]["obs"].items()}
    drawn = page.get_by_role("img", name="What thief 2 sees").evaluate(DRAWN)
    assert drawn == rich.game.draw_view("thief", own).board

    page.get_by_role("slider", name="budget").fill("1")
    expect(page.locator("nav output")).to_have_text(["tick 20 of 20", "budget = 2"])
    expect(page.locator("#log li")).to_have_text(["1thief 1: R (1 char)", "0thief 1: R (1 char)"])
    assert board(page) == poor.scene(20).board
    page.keyboard.press("[")
    assert board(page) == rich.scene(30).board


def test_tiles_are_painted_in_their_colours(visit, heists):
    rows, page = heists[0].traces[0].scene(0).board, visit(heists[1])
    shot = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    for glyph, colour in {"#": "39404e", "1": "0072b2", "A": "e69f00"}.items():
        y, x = divmod("".join(rows).index(glyph), len(rows[0]))
        place = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
        point = page.locator("#board").evaluate(place, [x + 0.2, y + 0.5])
        assert bytes(shot.getpixel((point["x"], point["y"]))).hex() == colour


def test_keys_and_buttons_step_and_play(visit, heists):
    last, page = len(heists[0].traces[0].frames) - 1, visit(heists[1])
    for key, tick in [("ArrowRight", 1), ("End", last), ("ArrowLeft", last - 1)]:
        page.keyboard.press(key)
        expect(page.locator("#now")).to_have_text(f"tick {tick} of {last}")
    expect(page.locator("#chain .done")).to_have_count(4)
    page.keyboard.press("Space")
    expect(page.locator("#chain .done")).to_have_count(5)
    expect(page.locator("#play")).to_have_text("Play")
    page.get_by_label("One tick back").click()
    expect(page.locator("#now")).to_have_text(f"tick {last - 1} of {last}")


@pytest.mark.parametrize(("motion", "slide"), [("reduce", "0s"), ("no-preference", "0.11s")])
def test_nothing_moves_unasked(visit, heists, motion, slide):
    page = visit(heists[1], reduced_motion=motion)
    expect(page.locator("#board .piece").first).to_have_css("transition-duration", slide)
    expect(page.locator("#play")).to_have_text("Play")


@pytest.mark.parametrize("game", ["lighthouse-large", "heist32-timelock", "heist"])
def test_every_game_fits_a_phone(visit, tmp_path, game):
    heistjax.watch(trace := by_hand.idle(game, 2)).save(tmp_path / "a.html")
    page = visit(tmp_path / "a.html", viewport={"width": 340, "height": 640})
    page.keyboard.press("End")
    assert board(page) == trace.scene(2).board
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_it_works_inside_a_notebooks_output(visit, heists, tmp_path):
    (tmp_path / "cell.html").write_text(heists[0]._repr_html_(), "utf-8")
    inline = visit(tmp_path / "cell.html").frame_locator("iframe")
    inline.get_by_role("slider", name="Tick").fill("7")
    assert board(inline) == heists[0].traces[0].scene(7).board


def test_a_replays_names_and_messages_stay_text(visit, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    table = by_hand.Table(heistjax.make("lighthouse"), 7, None)
    table.step({0: {"transmit": 1}})
    replay = json.loads(lighthouse_replay.write(table.trace))
    replay["policyNames"][0] = replay["events"][1]["text"] = NASTY
    (path := tmp_path / "replay.json").write_text(json.dumps(replay))

    assert main(["watch", str(path)]) == main(["watch", str(path), "--out", f"{path}.html"]) == 0
    out = capsys.readouterr().out
    assert (out.count(SHOWN), "\x1b" in out) == (3, False)
    page = visit(tmp_path / "replay.json.html")
    page.keyboard.press("End")
    for place in ("#log", "#players"):
        expect(page.locator(place)).to_contain_text(SHOWN)
    assert (SHOWN in page.title(), page.locator("img").count()) == (True, 0)


@pytest.mark.parametrize("game", [signpost.GAME, signposts.DRAWN, signposts.SCRAWLED])
def test_a_users_game_is_shown_whatever_it_draws(visit, tmp_path, game):
    episodes = heistjax.watch(game)
    episodes.save(tmp_path / "own.html")
    page = visit(tmp_path / "own.html")
    page.keyboard.press("End")
    expect(page.locator("#now")).to_have_text("tick 12 of 12")
    expect(page.locator("#seats")).to_contain_text("place")
    assert page.locator("#board").evaluate(DRAWN) == episodes.traces[0].scene(-1).board
