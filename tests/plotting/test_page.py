import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from graphfit.plotting import save_picture

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 60_000
MARKUP = "</script><i class=user>$$x$$ @x {0}</i>"
ON_SCREEN = """([x, y]) => {
    const view = Bokeh.index.roots[0], box = view.el.getBoundingClientRect()
    return [box.x + view.frame.x_scale.compute(x), box.y + view.frame.y_scale.compute(y)]
}"""
WIDTH = "Bokeh.index.roots[0].model.x_range.end - Bokeh.index.roots[0].model.x_range.start"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with sync_playwright() as playwright:
        profile = tmp_path_factory.mktemp("profile")
        with playwright.chromium.launch_persistent_context(
            profile, executable_path=CHROMIUM, args=FLAGS, offline=True
        ) as context:
            context.set_default_timeout(PATIENCE)
            yield context


@pytest.fixture
def show(browser, tmp_path):
    page, path = browser.new_page(), tmp_path / "graph.html"
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def show(A, labels, **options):
        save_picture(A, path, labels, **options)
        page.goto(path.as_uri())
        page.wait_for_function("Bokeh.documents[0]?.is_idle")
        return page

    yield show
    page.close()
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert errors == []


def expect_on_hover(page, point, values):
    page.mouse.move(*page.evaluate(ON_SCREEN, point))
    expect(page.locator(".bk-tooltip-row-value")).to_have_text(values, timeout=PATIENCE)


def test_names_and_cells_stay_text(show):
    labels = pd.Series(["plain", MARKUP, None], name=MARKUP)
    rows = pd.DataFrame({MARKUP: ["a", MARKUP, "c"], "size": [1.5, 2.25, None]}, index=[2, 3, 4])
    positions = [[0, 0], [1, 1], [2, 0]]
    page = show(nx.path_graph(3), labels, positions=positions, rows=rows, title=MARKUP)
    expect_on_hover(page, [1, 1], ["3", MARKUP, MARKUP, "2.25"])
    expect(page.locator(".bk-tooltip-row-label").nth(2)).to_contain_text(MARKUP)
    assert page.title() == MARKUP
    assert page.locator("i.user").count() == 0


def test_zoom_and_hover_among_20000_points(show):
    grid = nx.grid_2d_graph(200, 100)
    positions = np.array(list(grid))
    page = show(grid, positions[:, 0] / 8, positions=positions)
    before = page.evaluate(WIDTH)
    page.mouse.move(*page.evaluate(ON_SCREEN, [100, 50]))
    page.mouse.wheel(0, -500)
    page.wait_for_function(f"{WIDTH} < {0.5 * before}")
    expect_on_hover(page, [101, 52], ["(101, 52)", "12.625"])
