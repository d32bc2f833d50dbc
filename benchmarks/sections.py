"""The command line of a benchmark that has several sections."""

import argparse


def run_sections(description, *sections):
    """Call each section, or those named by --only, with the data folder."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="+", choices=named, default=named)
    arguments = parser.parse_args()
    for name in arguments.only:
        named[name](arguments.data)
