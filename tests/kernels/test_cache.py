import importlib
import os
import subprocess
import sys

import numba
import pytest

SOURCES = {
    "__init__": "",
    "settings": "OFFSET = 100\n",
    "records": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    a: int\n    b: int\n",
    "deep": (
        "from graphfit.kernels.jit import inlined\n"
        "from toy.settings import OFFSET\n"
        "@inlined\ndef shifted(x):\n    return x + OFFSET\n"
    ),
    "helper": (
        "from graphfit.kernels.jit import inlined\n"
        "from toy.deep import shifted\n"
        "@inlined\ndef doubled(x):\n    return 2 * shifted(x)\n"
    ),
    "unrelated": "from graphfit.kernels.jit import inlined\n@inlined\ndef one():\n    return 1\n",
    "top": (
        "from graphfit.kernels.jit import bare_kernel\n"
        "from toy.helper import doubled\n"
        "@bare_kernel\ndef answer(pair):\n    return doubled(pair.a)\n"
    ),
}


class Toy:
    """A package of kernels, imported afresh for each run as in a new process."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name, source in SOURCES.items():
            (folder / f"{name}.py").write_text(source)

    def edit(self, name, old, new):
        (self.folder / f"{name}.py").write_text(SOURCES[name].replace(old, new))

    def forget(self):
        from graphfit.kernels import cache

        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]
            cache._source_digests.pop(name, None)
        cache._build_digest.cache_clear()

    def run(self, after_import=lambda: None):
        """The kernel's answer, and whether it had to be compiled."""
        self.forget()
        importlib.import_module("toy.unrelated")
        answer = importlib.import_module("toy.top").answer
        pair = importlib.import_module("toy.records").Pair(1, 5)
        after_import()
        signature = (numba.typeof(pair),)
        return answer.compile(signature)(pair), bool(answer.stats.cache_misses)

    def stored(self):
        return list(self.folder.rglob("*.nbc"))


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    toy = Toy(tmp_path / "toy")
    assert toy.run() == (202, True)
    yield toy
    toy.forget()


def test_an_unrelated_change_reuses_the_kernel(toy):
    toy.edit("unrelated", "return 1", "return 2")
    assert toy.run() == (202, False)


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("helper", "2 *", "3 *", 303),
        ("deep", "x + OFFSET", "x - OFFSET", -198),
        ("settings", "100", "200", 402),
        ("records", "a: int\n    b: int", "b: int\n    a: int", 210),
    ],
)
def test_a_change_to_anything_behind_a_kernel_runs_the_new_code(toy, module, old, new, expected):
    toy.edit(module, old, new)
    assert toy.run() == (expected, True)
    assert toy.run() == (expected, False)


def test_an_upgrade_under_a_running_process_does_not_keep_its_old_code(toy):
    toy.stored()[0].unlink()
    assert toy.run(after_import=lambda: toy.edit("helper", "2 *", "3 *")) == (202, True)
    assert toy.run() == (303, True)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:100], lambda b: b[:900] + bytes([b[900] ^ 1]) + b[901:]],
    ids=["empty", "cut short", "flipped bit"],
)
def test_a_damaged_kernel_is_compiled_again(toy, damage):
    (path,) = toy.stored()
    path.write_bytes(damage(path.read_bytes()))
    assert toy.run() == (202, True)
    assert toy.run() == (202, False)


def test_a_kernel_runs_where_it_cannot_be_stored(toy):
    (path,) = toy.stored()
    path.unlink()
    path.mkdir()
    assert toy.run() == (202, True)
    assert list(path.parent.iterdir()) == [path]


def test_checked_kernels_are_kept_apart(toy, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
        assert toy.run() == (202, True)
    assert toy.run() == (202, False)


def test_turning_the_compiler_off_gives_one_line(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("a,b\n" + "".join(f"{i}.5,{i * i % 7}.5\n" for i in range(20)))
    command = [sys.executable, "-m", "graphfit", "fit", str(table)]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 1
    assert finished.stderr.splitlines() == [
        "error: graphfit's kernels cannot run uncompiled. Unset NUMBA_DISABLE_JIT."
    ]
