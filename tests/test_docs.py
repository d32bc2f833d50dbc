"""The manual's code runs, its links lead somewhere, and its reference pages are complete."""

import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
import typer

import graphfit as gf
from graphfit import plotting
from graphfit.cli.app import app, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
COMMANDS = typer.main.get_command(app).commands
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def file_name(path):
    return path.name


def flags_of(command):
    return {flag for p in command.params for flag in (*p.opts, *p.secondary_opts) if flag[0] == "-"}


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    return re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", read(page)))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
    plt.switch_backend("agg")
    yield
    plt.close("all")


def run_command(line):
    sys.argv = shlex.split(line, comments=True)
    assert sys.argv[0] == "graphfit"
    with pytest.raises(SystemExit) as ending:
        main()
    assert not ending.value.code, line


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in read(p)], ids=file_name)
def test_a_page_runs(page, capsys):
    """The tutorial's commands run too, and must print the lines that it quotes."""
    text, names, is_tutorial = read(page), {"__name__": "__main__"}, page.name == "tutorial.md"
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))  # for true line numbers
            exec(compile(padding + code, page, "exec"), names)
        elif is_tutorial and language == "sh":
            for line in code.splitlines():
                run_command(line)
        elif is_tutorial and language == "text":
            # Figures may differ between machines.
            printed = " ".join(re.sub(r"\d[\d.e-]*", "0", capsys.readouterr().out).split())
            for line in code.splitlines():
                assert " ".join(re.sub(r"\d[\d.e-]*", "0", line).split()) in printed


@pytest.mark.parametrize("example", EXAMPLES, ids=file_name)
def test_an_example_draws_its_picture(example):
    gf.write_graph(nx.ring_of_cliques(3, 5), "network.gml")
    sys.argv = [example.name, *["network.gml"] * ("GRAPH_FILE" in read(example)), "pictures"]
    runpy.run_path(str(example), run_name="__main__")
    assert np.ptp(plt.imread(f"pictures/{example.stem}.png")) > 0


@pytest.mark.parametrize("page", PAGES, ids=file_name)
def test_links_lead_somewhere(page):
    for path, anchor in links_of(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


@pytest.mark.parametrize(
    ("index", "files"), [("README.md", "docs/*.md"), ("docs/examples.md", "examples/*.py")]
)
def test_an_index_links_to_every_file(index, files):
    linked = {((ROOT / index).parent / path).resolve() for path, _ in links_of(index)}
    assert set(ROOT.glob(files)) - linked == set()


def test_the_api_page_has_every_public_name():
    members = {*dir(gf.Graph), *gf.Graph.__annotations__}
    public = {*gf.__all__, *plotting.__all__, *(name for name in members if name[0] != "_")}
    assert public - set(re.findall(r"`(\w+)", read("docs/api.md"))) == set()


def test_the_commands_page_has_every_command_and_flag():
    text = read("docs/commands.md")
    assert set(re.findall(r"^\| `(\w+)", text, re.MULTILINE)) == set(COMMANDS)
    flags = set().union(*map(flags_of, [typer.main.get_command(app), *COMMANDS.values()]))
    documented = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text)) - {"--help"}
    assert documented == {flag for flag in flags if flag.startswith("--")}


@pytest.mark.parametrize("page", PAGES, ids=file_name)
def test_quoted_commands_use_real_flags(page):
    blocks = "".join(code for _, code in BLOCK.findall(read(page)))
    for name, words in re.findall(r"^graphfit (\w+) (.*)", blocks, re.MULTILINE):
        assert set(re.findall(r"(?<!\S)--?[a-z][a-z-]*", words)) <= flags_of(COMMANDS[name])


def test_the_formats_page_has_every_part_of_a_saved_graph():
    gf.fit_graph([[0, 1], [2, 0], [3, 5]], scale="standard").save("graph.npz")
    with np.load("graph.npz") as archive:
        parts = {*archive, *json.loads(archive["header"].item())}
    assert parts - set(re.findall(r"`(\w+)`", read("docs/formats.md"))) == set()
