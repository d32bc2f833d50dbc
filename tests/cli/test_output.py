import io
import sys

from graphfit.cli.output import print_summary


def test_names_from_a_file_neither_steer_nor_stop_a_console(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True, newline="")
    monkeypatch.setattr(sys, "stdout", console)
    print_summary({"weights": {"a\x1b[31m": 1, "東": "é"}}, as_json=False)
    assert console.buffer.getvalue().split() == rb"weights 'a\x1b[31m': 1 \u6771: \xe9".split()
