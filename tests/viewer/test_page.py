"""The page, in a real browser."""

import dataclasses
import io
import itertools
import json
import re
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import heistjax
from examples import signpost
from heistjax._util.tables import printable
from heistjax.cli import main
from heistjax.games.lighthouse import rules as lighthouse_rules
from heistjax.replay import lighthouse_replay, record, save, story
from heistjax.viewer.watching import Episodes
from tests.support import by_hand, signposts
from tests.support.tools import program

pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.medium]

NASTY = "</script><img src=x onerror=alert(1)><!--\x1b[2J\u202e$title"
SHOWN = r"</script><img src=x onerror=alert(1)><!--\x1b[2J\u202e$title"

ASTRONAUT, PERSIAN = "\U0001f469\u200d\U0001f680", "\u0645\u06cc\u200c\u0631\u0648\u0645"
MEDIA = ("color_scheme", "reduced_motion", "forced_colors", "contrast")
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}

# Reads a board back from its tiles and from where its pieces stand. Those that share a tile are &.
DRAWN = r"""svg => {
  const rows = [], glyph = (use) => String.fromCodePoint(use.getAttribute("href").split("-")[1]);
  for (const use of svg.querySelectorAll(".tiles use")) {
    (rows[use.y.baseVal.value] ??= [])[use.x.baseVal.value] = glyph(use);
  }
  for (const use of svg.querySelectorAll("use.piece")) {
    const { a, e, f } = new DOMMatrix(use.style.transform);
    rows[Math.floor(f + 0.1)][Math.floor(e + 0.1)] = a < 1 ? "&" : glyph(use);
  }
  return rows.map((row) => row.join(""));
}"""
BOXES = """() => [...document.querySelectorAll(".card, .verdict, .board, nav button, #tick")]
  .map((x) => Object.values(x.getBoundingClientRect().toJSON()))"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    if request.param == "chromium":
        path = program("chromium", "chromium-browser", "google-chrome")
        options = {"executable_path": path, "args": ["--disable-gpu"]}
    elif path := shutil.which("firefox-esr") or shutil.which("firefox"):
        options = {"executable_path": path, "channel": "moz-firefox"}  # an ordinary build
        options["firefox_user_prefs"] = {"ui.prefersReducedMotion": 1}
    else:
        pytest.skip("needs firefox on the PATH")
    with sync_playwright() as playwright:
        yield getattr(playwright, request.param).launch(**options)


@pytest.fixture
def visit(browser):
    """Opens a file. Any console message, error, dialog or further request fails the test."""
    trouble, pages = [], []

    def visit(path, **options):
        options = {"reduced_motion": "reduce"} | options
        if browser.browser_type.name == "firefox":
            if options["reduced_motion"] != "reduce":
                pytest.skip("an ordinary Firefox takes this setting only at its start")
            options |= dict.fromkeys(MEDIA, "null") | {"has_touch": False, "is_mobile": False}
        pages.append(page := browser.new_page(**options))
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


@pytest.fixture
def show(visit, tmp_path):
    def show(trace, against=None, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        Episodes([trace], {}, [against] if against else []).save(path)
        return visit(path, **options)

    return show


def board(page, side=0):
    return page.locator(".board").nth(side).evaluate(DRAWN)


def drawn(trace, tick):
    """The scene's board as `DRAWN` reads it."""
    scene = trace.scene(tick)
    shared = story.crowds(story.pieces(trace, tick, scene))
    return [
        "".join("&" if (x, y) in shared else glyph for x, glyph in enumerate(row))
        for y, row in enumerate(scene.board)
    ]


def at(page, tick):
    expect(page.locator("#now")).to_contain_text(f"tick {tick} of")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_both_sliders_change_what_is_drawn(visit, heists):
    (rich, poor), page = heists[0].traces, visit(heists[1])
    assert board(page) == rich.scene(0).board
    page.get_by_role("slider", name="Tick").fill("30")
    assert board(page) == drawn(rich, 30) != drawn(rich, 20)
    expect(page.locator(".log li.message")).to_have_count(9)
    expect(page.locator(".gauges")).to_contain_text("characters spent9 of 18")
    own = {name: seen[1] for name, seen in rich.frames[30]["views"]["thief"]["obs"].items()}
    seen = page.get_by_role("img", name="What thief 2 sees").evaluate(DRAWN)
    assert seen == rich.game.draw_view("thief", own).board

    page.get_by_role("slider", name="budget").fill("1")
    expect(page.locator("nav output")).to_have_text(["tick 20 of 20", "budget = 2"])
    expect(page.locator(".log li.message")).to_have_text(
        [
            f"{when}thief 1: R (1 char) thief 2 hears R, by convention “I stand ready on a "
            f"switch”. Cost 1 character, {left} left"
            for when, left in [("1→2", 0), ("0→1", 1)]
        ]
    )
    assert board(page) == drawn(poor, 20)
    page.keyboard.press("[")
    assert board(page) == drawn(rich, 30)


def test_tiles_are_painted_in_their_colours(visit, heists):
    rows, page = heists[0].traces[0].scene(0).board, visit(heists[1])
    shot = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    for glyph, colour in {"#": "39404e", "1": "0072b2", "A": "e69f00"}.items():
        y, x = divmod("".join(rows).index(glyph), len(rows[0]))
        place = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
        point = page.locator(".board .world").evaluate(place, [x + 0.2, y + 0.5])
        assert bytes(shot.getpixel((point["x"], point["y"]))).hex() == colour


def test_keys_and_buttons_step_and_play(visit, heists):
    last, page = len(heists[0].traces[0].frames) - 1, visit(heists[1])
    for key, tick in [("ArrowRight", 1), ("End", last), ("ArrowLeft", last - 1)]:
        page.keyboard.press(key)
        expect(page.locator("#now")).to_have_text(f"tick {tick} of {last}")
    expect(page.locator(".chain .done")).to_have_count(4)
    page.keyboard.press("Space")
    expect(page.locator(".chain .done")).to_have_count(5)
    expect(page.locator("#play")).to_have_text("Play")
    page.get_by_label("One tick back").click()
    expect(page.locator("#now")).to_have_text(f"tick {last - 1} of {last}")


@pytest.mark.parametrize(("motion", "slide"), [("reduce", "0s"), ("no-preference", "0.11s")])
def test_nothing_moves_unasked(visit, heists, motion, slide):
    page = visit(heists[1], reduced_motion=motion)
    expect(page.locator(".board .piece").first).to_have_css("transition-duration", slide)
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
    for place in (".log", "#players"):
        expect(page.locator(place)).to_contain_text(SHOWN)
    assert (SHOWN in page.title(), page.locator("img").count()) == (True, 0)


@pytest.mark.parametrize("game", [signpost.GAME, signposts.DRAWN, signposts.SCRAWLED])
def test_a_users_game_is_shown_whatever_it_draws(visit, tmp_path, game):
    episodes = heistjax.watch(game)
    episodes.save(tmp_path / "own.html")
    page = visit(tmp_path / "own.html")
    page.keyboard.press("End")
    expect(page.locator("#now")).to_have_text("tick 12 of 12")
    expect(page.locator(".seats")).to_contain_text("place")
    assert page.locator(".board").evaluate(DRAWN) == episodes.traces[0].scene(-1).board
    expect(page.locator(".verdict")).to_contain_text("at tick 12, with ")
    page.keyboard.press("1")
    page.keyboard.press("Home")
    page.keyboard.press("n")
    at(page, 12)


def test_reasons_and_fates_are_on_the_cards_of_a_saved_trace(visit, tmp_path):
    trace = record(heistjax.make("lighthouse", tide_period=3), seed=7, explain=True)
    save(trace, tmp_path / "a.jsonl")
    assert main(["watch", f"{tmp_path}/a.jsonl", "--explain", "--out", f"{tmp_path}/a.html"]) == 0
    page = visit(tmp_path / "a.html")
    for tick in (1, 2):
        page.keyboard.press("ArrowRight")
        rows = trace.frames[tick]["notes"]["explain"]
        reasons = [f"destination {row['destination']}, route {row['route']}" for row in rows]
        expect(page.locator(".why")).to_contain_text(reasons)
    page.get_by_role("slider", name="Tick").fill("16")
    expect(page.locator(".fate")).to_have_text(["", "", "drowned at tick 11 (old order)", ""])
    expect(page.locator(".verdict")).to_contain_text("Causes: runner 2, old order; runner 3")


def test_all_who_share_a_tile_are_drawn_apart_and_named(show):
    page = show(by_hand.huddle())
    boxes = [piece.bounding_box() for piece in page.locator(".board [data-seat]").all()]
    assert len({(round(box["x"] / 8), round(box["y"] / 8)) for box in boxes}) == 4
    expect(page.locator(".caption")).to_have_text("scout, hacker, muscle and extractor at 1,1")
    page.locator(".board [data-seat=muscle]").click()
    expect(page.locator(".title")).to_have_text("As muscle knows it")


def test_the_keys_do_as_listed_whatever_was_clicked(visit, heists):
    page = visit(heists[1])
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    page.get_by_label("One tick on").click()
    for label in ("Pause", "Play"):
        page.keyboard.press("Space")
        expect(page.locator("#play")).to_have_text(label)
    for tick, control in enumerate(["#speed", "#tick", "#grid input"], 2):
        page.locator(control).focus()
        page.keyboard.press("ArrowRight")
        at(page, tick)
    assert (page.input_value("#speed"), page.input_value("#grid input")) == ("6", "0")


def test_marks_lines_and_keys_jump_to_events(visit, heists):
    page, events = visit(heists[1]), story.events(heists[0].traces[0])
    ticks = sorted({event.tick for event in events if event.kind != "message"})
    expect(page.locator(".verdict")).to_contain_text(f"Won at tick {ticks[-1]}: both left")
    page.keyboard.press("n")
    at(page, 1)
    page.get_by_role("button", name="message", exact=True).click()
    for tick in ticks:
        page.keyboard.press("n")
        at(page, tick)
    page.get_by_label("Previous event").click()
    at(page, ticks[-2])
    for place, words in [("#marks", "the vault opened"), (".log", "took the keycard")]:
        page.locator(place).get_by_role("button", name=words).click()
        at(page, next(event.tick for event in events if event.text == words))


def test_a_seat_knows_only_what_it_was_shown(visit, heists):
    trace, page = heists[0].traces[0], visit(heists[1])
    page.get_by_role("slider", name="Tick").fill("20")
    page.keyboard.press("2")
    places = [frame["state"]["positions"][1] for frame in trace.frames[:21]]
    tiles = [(x, y) for x in range(15) for y in range(11)]
    sights = [{t for t in tiles if max(abs(t[0] - x), abs(t[1] - y)) <= 3} for x, y in places]
    known, truth, seen = board(page), drawn(trace, 20), set().union(*sights)
    assert {(x, y) for x, y in tiles if known[y][x] != "\0"} == seen < set(tiles)
    assert all((known[y][x] == "#") == (truth[y][x] == "#") for x, y in seen)
    veiled = re.findall(r"M(\d+) (\d+)", page.locator(".board .veil").get_attribute("d"))
    assert {(int(x), int(y)) for x, y in veiled} == seen - sights[-1] != set()
    assert "1" not in "".join(known)
    page.keyboard.press("w")
    assert board(page) == truth


def test_a_phone_follows_one_agent_and_fingers_zoom_and_pan(show, browser):
    if browser.browser_type.name == "firefox":
        pytest.skip("only Chromium can be sent fingers")
    page = show(by_hand.idle("heist", 2), **PHONE)
    scout = page.locator(".board [data-seat=scout]")
    assert scout.bounding_box()["width"] < 8
    page.locator("#pickers").get_by_text("scout").tap()
    frame, (x, y) = page.locator(".board").bounding_box(), middle(scout)
    assert 0 < x - frame["x"] < frame["width"]
    assert 0 < y - frame["y"] < frame["height"]
    assert (width := scout.bounding_box()["width"]) > 18

    session, (left, top) = page.context.new_cdp_session(page), middle(page.locator(".board"))

    def touch(*steps):
        for kind, spots in zip(("Start", "Move", "Move", "End"), (*steps, ()), strict=True):
            points = [{"x": left + x, "y": top + y, "id": n} for n, (x, y) in enumerate(spots)]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )
        page.evaluate("new Promise(requestAnimationFrame)")

    touch(*([(-x, 0), (x, 0)] for x in (30, 50, 60)))
    assert scout.bounding_box()["width"] == pytest.approx(2 * width, rel=0.1)
    x = middle(scout)[0]
    touch(*([(x, -60), (x, 60)] for x in (0, 40, 80)))
    assert middle(scout)[0] == pytest.approx(x + 80, abs=8)
    moved = page.locator(".board .world").get_attribute("style")
    touch(*([(0, -y)] for y in (0, 60, 120)))
    page.wait_for_function("() => scrollY > 50")
    assert page.locator(".board .world").get_attribute("style") == moved


def test_a_link_restores_the_pan(visit, heists):
    page = visit(heists[1])
    for key in "+++":
        page.keyboard.press(key)
    wall, (x, y) = page.locator(".board .tiles use").first, middle(page.locator(".board"))
    before = middle(wall)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 90, y + 40)
    page.mouse.up()
    expect(page).to_have_url(re.compile("&pan="))
    page.reload()
    assert middle(wall) == pytest.approx((before[0] + 90, before[1] + 40), abs=3)


def test_brackets_go_through_every_point_of_a_grid(visit, heists, tmp_path):
    Episodes(heists[0].traces * 2, {"a": [1, 2], "b": [3, 4]}).save(tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    for key, (a, b) in zip("]]]][[", ["14", "23", "24", "24", "23", "14"], strict=True):
        page.keyboard.press(key)
        expect(page.locator("#grid output")).to_have_text([f"a = {a}", f"b = {b}"])


def test_a_chart_shows_what_raised_the_meter(show):
    page = show(record("heist-alarm-medium", "compass", 22))
    page.keyboard.press("End")
    sources = dict(x.rsplit(": ", 1) for x in page.locator(".charts li").all_inner_texts())
    assert sum(map(float, sources.values())) == pytest.approx(125, abs=0.2)
    assert round(float(sources["cameras"])) == 105
    expect(page.locator(".charts polygon")).to_have_count(len(sources))


# Each tick of each seat, as the page would draw it.
KNOWN = """() => { const [episode] = point().episodes; return episode.seats.map((seat) =>
  episode.frames.map((_, tick) => knownTo(seat, episode, tick))) }"""
# By game: the feature that a seat sees tiles in, each code's glyph, and the glyphs that move.
SIGHTS = {
    "heist32-static": ("window", "#.ABk+V$E/vg", "g"),
    "heist32": ("window", "#.ABk+V$E/vg", "g"),
    "heist-small": ("observation", ".#T$EGaz?", "Gaz"),
    "heist-alarm-medium": ("observation", ".#T$EGaCD+?", "Ga+"),
    "lighthouse": ("window", lighthouse_rules.GLYPHS, "123"),
}


@pytest.mark.parametrize("game", SIGHTS)
def test_a_seat_is_drawn_what_it_observes_and_remembers_only_what_stays(show, game):
    (feature, glyphs, moving), trace = SIGHTS[game], record(game, seed=3)
    width, found, recalled = len(trace.scene(0).board[0]), show(trace).evaluate(KNOWN), 0
    seats = [(role.name, i, seat) for role in trace.game.roles for i, seat in enumerate(role.seats)]
    for (role, index, seat), drawings in zip(seats, found, strict=True):
        things = {}
        for tick, (frame, drawing) in enumerate(zip(trace.frames, drawings, strict=True)):
            tiles, veiled = "".join(drawing["board"]), set(drawing["veiled"])
            bright = {i: x for i, x in enumerate(tiles) if x != "\0" and i not in veiled}
            view = frame["views"][role]
            if role == "keeper":
                assert list(bright.values()) == [
                    glyphs[x] for y in view["obs"]["map"][0] for x in y
                ]
                continue
            own = [x for x in story.pieces(trace, tick, trace.scene(tick)) if x.seat == seat]
            window, seen = view["obs"][feature][index], {}
            for dy, dx in itertools.product(range(len(window)) if own else (), repeat=2):
                x, y = own[0].x + dx - len(window) // 2, own[0].y + dy - len(window) // 2
                if 0 <= x < width and 0 <= y * width < len(tiles) and window[dy][dx] >= 0:
                    seen[y * width + x] = "@" if (x, y) == own[0][1:3] else glyphs[window[dy][dx]]
            # Only a place that is too far to make out is remembered where it seems to be floor.
            dimmed = {i for i in seen.keys() & veiled if seen[i] == "." and i in things}
            assert bright == {i: x for i, x in seen.items() if i not in dimmed}
            assert not dimmed or game == "heist32-static"
            things |= {i: x for i, x in bright.items() if x not in f"@{moving}"}
            things = {i: x for i, x in things.items() if x not in "#.~"}
            remembered = {i: tiles[i] for i in veiled if tiles[i] not in "#.~"}
            assert remembered == {i: x for i, x in things.items() if i not in bright}
            recalled += len(remembered)
    assert recalled


def test_a_spy_is_drawn_the_one_guard_that_it_observes(show):
    trace = record("rendezvous", seed=3)
    for index, drawings in enumerate(show(trace).evaluate(KNOWN)):
        for frame, drawing in zip(trace.frames, drawings, strict=True):
            watched = frame["views"]["spy"]["obs"]["watched"][index]
            assert drawing["board"][1][1::2] == "".join("?g"[x == watched] for x in range(3))


# Texts that lie over each other, and boxes that cut theirs off with no way to scroll.
MISPRINTS = """() => {
  const boxes = [...document.querySelectorAll("h1, h2, dt, dd, .team, .verdict, .words, footer")];
  const cut = (x) => x.clientWidth && (x.scrollWidth > x.clientWidth + 1
    || (x.scrollHeight > x.clientHeight + 2 && getComputedStyle(x).overflowY !== "auto"));
  return boxes.filter(cut).map((x) => x.outerHTML.slice(0, 80));
}"""


@pytest.mark.parametrize("paired", [False, True], ids=["alone", "paired"])
@pytest.mark.parametrize(
    "text", ["W" * 150, "a few words " * 16, ASTRONAUT * 40, PERSIAN * 20, NASTY]
)
def test_any_text_stays_readable_on_a_narrow_phone(show, text, paired):
    trace = dataclasses.replace(by_hand.idle("lighthouse", 1), team=text)
    seats = [{"seat": x, "player": text, "note": text} for x in ("keeper", "runner_1")]
    trace.frames[1]["notes"] = {"seats": seats, "messages": [f"{text}: {text}"]}
    page = show(trace, trace if paired else None, viewport={"width": 360, "height": 740})
    page.keyboard.press("End")
    assert page.evaluate(MISPRINTS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator(".seats .card").first).to_contain_text(printable(text).strip())


def test_the_camera_follows_a_seat(visit, heists):
    page = visit(heists[1])
    for key in "2++++++":
        page.keyboard.press(key)
    for tick in ("5", "20"):
        page.get_by_role("slider", name="Tick").fill(tick)
        ring, frame = (middle(page.locator(x)) for x in (".board .ring", ".board"))
        assert ring == pytest.approx(frame, abs=2)


def test_two_sides_share_a_timeline(show, heists):
    rich, poor = heists[0].traces
    page = show(rich, poor)
    expect(page.locator(".team")).to_have_text(["human budget=9", "human budget=2"])
    expect(page.locator("#parting")).to_contain_text("first differ at tick 3")
    expect(page.locator("#marks .parting")).to_have_count(1)
    page.keyboard.press("d")
    at(page, 3)
    page.keyboard.press("End")
    assert (board(page, 0), board(page, 1)) == (drawn(rich, -1), drawn(poor, 20))


def test_the_address_returns_to_a_moment(visit, heists):
    page = visit(heists[1])
    page.get_by_role("slider", name="budget").fill("1")
    page.keyboard.press("2")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"#tick=3&seat=thief_2&grid\.budget=2$"))
    page.reload()
    expect(page.locator("nav output")).to_have_text(["tick 3 of 20", "budget = 2"])
    expect(page.locator(".title")).to_have_text("As thief 2 knows it")
    entries = page.evaluate("history.length")
    page.select_option("#speed", "20")
    page.keyboard.press("Space")
    expect(page).to_have_url(re.compile("#tick=20&"))
    assert page.evaluate("history.length") == entries + 1
    page.go_back()
    at(page, 3)
    page.evaluate("location.hash = 'tick=-4&seat=%&zoom=x&grid.budget=7'")
    expect(page.locator("nav output")).to_contain_text(["tick 0 of", "budget = 9"])


@pytest.mark.parametrize("paired", [False, True], ids=["alone", "paired"])
@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_all_is_in_reach_and_nothing_jumps(show, heists, screen, paired):
    trace = dataclasses.replace(heists[0].traces[0], team="W" * (120 if screen is LAPTOP else 20))
    page, size = show(trace, trace if paired else None, **screen), screen["viewport"]
    first = page.evaluate(BOXES)
    for key in ("n", "n", "2", "End"):
        page.keyboard.press(key)
        assert page.evaluate(BOXES) == first
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    for part in page.locator(".card" if screen is LAPTOP else "nav").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    assert page.locator(".board").first.bounding_box()["y"] < size["height"] / 2


def test_a_models_words_notes_and_failures_show_as_written(show):
    class Chatty(heistjax.LanguageModel):
        def reply(self, system, user):
            words = {"transmit": True, "message": f"{PERSIAN} 1", "notes": f"<b>{ASTRONAUT}"}
            return json.dumps(words) if "transmit" in system else ""

    trace = record(heistjax.make("lighthouse", max_ticks=4), Chatty(ASTRONAUT), 7)
    page = show(trace)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".log li.message")).to_contain_text(f": \u2068{PERSIAN} 1\u2069")
    cards = page.locator(".seats .card")
    expect(cards.first).to_contain_text(f"note<b>{ASTRONAUT}")
    expect(cards.last).to_contain_text("none that could be read")
    expect(page.locator("#players")).to_contain_text(ASTRONAUT)
