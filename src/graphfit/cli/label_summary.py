"""The summary of the command label: what was filled, how good it is, and what to do next."""

import math
from typing import Any

import numpy as np

from graphfit.cli.output import graph_summary
from graphfit.cli.table_options import table_summary
from graphfit.core.graph import Graph
from graphfit.io.tables import Table
from graphfit.learn.reviewing.acceptance import RISK, labels_needed
from graphfit.learn.reviewing.own_answers import Target
from graphfit.learn.reviewing.prediction import COVERAGE
from graphfit.learn.reviewing.review import Request, Review
from graphfit.prepare.preparation import Preparation
from graphfit.prepare.text import as_text, counted, listing

_ROWS_SHOWN = 5
_DOUBTS_IN_JSON = 20
_WEIGHTS_SHOWN = 8
_LEAST_UNSEEN = 0.01


def label_summary(
    reviews: list[Review],
    request: Request,
    table: Table,
    preparation: Preparation,
    written: dict[str, Any],
    as_json: bool,
) -> list[dict[str, Any]]:
    """The parts to print: one object as JSON, or the lines of each target and then the rest."""
    reading, graph = table_summary(table, preparation, as_json), reviews[0].model.graph_
    if as_json:
        facts = [_facts(review, request, preparation) for review in reviews]
        own = facts[0] if len(facts) == 1 else {"targets": facts}
        return [own | reading | graph_summary(graph) | written]
    parts = [_lines(review, request, "output" in written) for review in reviews]
    if added := written.pop("added", None):
        written["output"] += f", with {counted(len(added), 'new column')}"
    if len(reviews) == 1:
        reading = _how(reviews[0], preparation) | reading
    else:
        parts = [part | _how(r, preparation) for part, r in zip(parts, reviews, strict=True)]
    return [*parts[:-1], parts[-1] | written | reading | {"graph": _graph_line(graph)}]


def _facts(review: Review, request: Request, preparation: Preparation) -> dict[str, Any]:
    target, model, cells = review.target, review.model, review.cells
    facts = {
        "target": target.name,
        "task": _task(review),
        "reason": review.reason,
        "labelled": int(target.given.count()),
        "filled": int(cells["filled"].sum()),
        "corrected": target.n_corrected,
        "asked_and_unanswered": target.n_unanswered,
        "unreached": int(model.unreached_.sum()),
        "neglected": len(review.neglected.rows),
        "method": model.method_,
        "selection": model.selection_,
        "estimated_error": None if math.isnan(model.estimated_error_) else model.estimated_error_,
        "feature_weights": _weights(review, preparation),
        "doubtful_labels": _doubtful(review, _DOUBTS_IN_JSON),
        "label_next": cells.index[review.to_label].tolist(),
    }
    if not review.has_classes:
        return facts | {"coverage": request.coverage or COVERAGE}
    facts |= {"classes": target.given.nunique(), "unseen_share": review.unseen}
    if "accepted" in cells:
        facts |= {"precision": request.precision, "accepted": int(cells["accepted"].sum())}
    return facts


def _task(review: Review) -> str:
    return "classification" if review.has_classes else "regression"


def _weights(review: Review, preparation: Preparation) -> dict[str, float]:
    """The weight of each feature, heaviest first."""
    weights = np.asarray(review.model.feature_weights_).round(2).tolist()
    return dict(sorted(zip(preparation.feature_names, weights, strict=True), key=lambda p: -p[1]))


def _doubtful(review: Review, most: int) -> list[dict[str, Any]]:
    cells, format = review.cells.iloc[review.doubtful[:most]], review.target.format
    labels, suggestions = review.target.given[cells.index], cells["suggested"]
    columns = cells.index, format.write(labels), format.write(suggestions), cells["doubt"]
    keys = ("row", "label", "suggested", "doubt")
    return [dict(zip(keys, line, strict=True)) for line in zip(*columns, strict=True)]


def _lines(review: Review, request: Request, is_written: bool) -> dict[str, Any]:
    target, n_filled = review.target, int(review.cells["filled"].sum())
    filled = f"{counted(n_filled, 'cell')} of {target.name!r}, from "
    filled += counted(target.given.count(), "label" if review.has_classes else "value")
    filled += f" in {target.given.nunique():,} classes" if review.has_classes else ""
    doubts = [
        "row {row} has {label!r}, but looks like {suggested!r} (doubt {doubt:.2f})".format(**line)
        for line in _doubtful(review, _ROWS_SHOWN)
    ]
    if more := len(review.doubtful) - len(doubts):
        doubts.append(f"and {more:,} more: sort by {target.beside['doubt']}")
    return {
        "filled": filled,
        "estimated error": _error(review, request),
        "accepted": _accepted(review, request),
        "your edits": _edits(target),
        "missing classes" if review.has_classes else "unlike the labels": _unseen(review),
        "doubtful labels": doubts,
        "label next": _next(review, request, is_written),
    }


def _error(review: Review, request: Request) -> list[str]:
    error, beside = review.model.estimated_error_, review.target.beside
    if math.isnan(error):
        return [f"unknown: it needs two labels{' in some class' * review.has_classes}"]
    if review.has_classes:
        low, high = review.error_interval
        whose = "filled cells" if review.cells["filled"].any() else "labels, when hidden"
        return [f"{error:.1%} of the {whose} (95% interval: {low:.1%} to {high:.1%})"]
    return [
        f"{describe_miss(error, review.target.format.kind, review.target.format.unit)}",
        f"{request.coverage or COVERAGE:.0%} of true values should lie between {beside['low']} and "
        f"{beside['high']}",
    ]


def describe_miss(error: float, kind: str, unit: str | None) -> str:
    """A root mean squared error, in the unit of a column's values."""
    unit = {"date": "days", "time": "hours"}.get(kind, unit)
    size = np.format_float_positional(error * (100 if unit == "%" else 1), 4, False, False, "-")
    return f"{size} {unit or ''}".strip() + " (root mean square)"


def _accepted(review: Review, request: Request) -> list[str]:
    if "accepted" not in review.cells or request.precision is None:
        return []
    n_accepted, n_filled = (int(review.cells[part].sum()) for part in ("accepted", "filled"))
    wanted, needed = (
        f"{as_text(round(100 * request.precision, 6))}%",
        labels_needed(request.precision),
    )
    if n_accepted:
        return [
            f"{counted(n_accepted, 'answer')} ({n_accepted / n_filled:.0%}), of which {wanted} or "
            f"more are right, with {1 - RISK:.0%} confidence",
            f"that leaves {n_filled - n_accepted:,} to review",
        ]
    if review.model.n_tested_ < needed:
        return [f"none: too few labels to show {wanted}, which needs {needed:,} at the least"]
    return [f"none: the labels do not show {wanted}. Label more random rows, or ask for less"]


def _edits(target: Target) -> list[str]:
    lines = []
    if target.n_corrected:
        lines.append(f"{counted(target.n_corrected, 'correction')} taken as labels")
    if target.n_unanswered:
        lines.append(
            f"{target.n_unanswered:,} of the rows that were asked for are unchanged, and are not "
            f"labels until you clear {target.beside['filled']}"
        )
    return lines


def _unseen(review: Review) -> list[str]:
    lines, rows = [], review.cells.index
    if review.unseen >= _LEAST_UNSEEN:
        lines.append(
            f"some classes have one label only, so about {review.unseen:.0%} of rows may be in "
            "classes that have none"
        )
    if len(review.neglected.rows):
        examples = listing(rows[review.neglected.rows[:_ROWS_SHOWN]])
        lines.append(
            f"about {review.neglected.n_unlike:,} rows lie where labels are far scarcer than "
            f"chance allows, and may be wrong more often: see rows {examples}"
        )
    if (unreached := review.model.unreached_).any():
        lines.append(
            f"no label is linked to {counted(int(unreached.sum()), 'row')}, such as row "
            f"{rows[unreached.argmax()]}"
        )
    return lines


def _next(review: Review, request: Request, is_written: bool) -> list[str]:
    if not len(review.to_label):
        return []
    beside, first = review.target.beside, listing(review.cells.index[review.to_label[:_ROWS_SHOWN]])
    lines = [f"rows {first}; --ask N marks more in the output"]
    if request.ask is not None:
        lines = [f"the {len(review.to_label):,} numbered in {beside['ask']}, from rows {first}"]
    if is_written:
        lines.append(f"correct each, or clear {beside['filled']} to confirm it")
        lines.append("then run this command on the output")
    return lines


def _how(review: Review, preparation: Preparation) -> dict[str, Any]:
    lines = {"task": f"{_task(review)} ({review.reason})", "method": review.model.method_}
    weights = _weights(review, preparation)
    kinds = dict(zip(preparation.feature_names, preparation.feature_kinds, strict=True))
    named = [f"{n} {w}" for n, w in weights.items() if kinds[n] not in ("text", "vector")]
    if named and min(weights.values()) < 1:
        lines["feature weights"] = ", ".join(named[:_WEIGHTS_SHOWN])
    return lines


def _graph_line(graph: Graph) -> str:
    line = f"{graph.model}, with {graph.n_vertices:,} rows and {graph.n_edges:,} edges"
    proof = graph.certificate
    return line if proof is None else f"{line}; {proof.status}, gap {proof.gap:.1e}"
