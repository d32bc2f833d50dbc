"""The loop of labelling and reviewing, on the customer questions of banking77.

Run ``python benchmarks/review.py DATA [PART ...]``. docs/review-benchmarks.md describes the folder.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_table, timed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold

import graphfit as gf

PRECISION = 0.95
SHARES = (0.05, 0.2)
ASKED = 50


class Questions:
    """The texts, their vectors and their true classes."""

    def __init__(self, folder):
        self.table = pd.read_csv(Path(folder) / "texts" / "banking77.csv.gz")
        self.vector_file = Path(folder).resolve() / "texts" / "banking77.npy"
        self.vectors = np.load(self.vector_file).astype(float)
        self.truth = pd.factorize(self.table["category"])[0]

    def draw(self, share, seed):
        """Which rows are labelled."""
        size = len(self.truth)
        return np.random.default_rng(seed).permutation(size) < share * size

    def fit(self, is_labelled, labels=None):
        """The default classifier."""
        labels = self.truth if labels is None else labels
        return gf.GraphClassifier().fit(self.vectors, np.where(is_labelled, labels, -1))


def text(questions, _draws, shares):
    """The command on the CSV file: the error of each encoder, and the time of a second run."""
    truth, is_labelled = questions.table["category"], questions.draw(shares[0], 0)
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder) / "in.csv", Path(folder) / "out.csv"

        def label(name, file, *flags):
            command = [sys.executable, "-m", "graphfit", "label", file, "--target", "category"]
            done, seconds = timed(
                subprocess.check_output,
                [*command, "-o", output, "--json", *flags],
                env=os.environ | {"GRAPHFIT_CACHE": folder},
            )
            out = pd.read_csv(output)
            error = (out["category"] != truth)[out["category_filled"]].mean()
            return [name, 100 * error, 100 * json.loads(done)["estimated_error"], seconds]

        questions.table.assign(category=truth.where(is_labelled)).to_csv(source, index=False)
        rows = [
            label("the given vectors", source, "--vectors", questions.vector_file),
            label("TF-IDF", source, "--text-model", "tfidf"),
            label("the default encoder, with an empty cache", source),
        ]
        table = pd.read_csv(output)
        wrong = table[table["category"] != truth].nsmallest(ASKED, "category_confidence").index
        table.loc[wrong, "category"] = truth[wrong]
        table.to_csv(source, index=False)
        rows.append(label(f"its output, after {ASKED} corrections", source))
    print_table(["Run on", "Error, %", "Estimated, %", "Seconds"], rows, digits=1)


def precision(questions, draws, shares):
    """How much is accepted, how often the precision holds, and how the surest rows fare."""
    rows = []
    for share in shares:
        found = []
        for seed in range(draws or 20):
            is_labelled = questions.draw(share, seed)
            model = questions.fit(is_labelled)
            is_right, accepted = (
                model.transduction_ == questions.truth,
                model.rows_to_accept(PRECISION),
            )
            confidence, rest = model.label_distributions_.max(axis=1), np.flatnonzero(~is_labelled)
            ranked = is_right[rest[np.argsort(-confidence[rest])]]
            holds = np.flatnonzero(ranked.cumsum() >= PRECISION * np.arange(1, len(rest) + 1))
            surest = rest[confidence[rest] >= 0.99]
            counts = len(accepted), holds.max(initial=-1) + 1, len(surest), is_right[surest].sum()
            is_met = is_right[accepted].sum() >= PRECISION * len(accepted)
            errors = 1 - ranked.mean(), model.estimated_error_
            found.append([is_met, *errors, *np.divide(counts, len(rest))])
            print(f"{share:.0%}, draw {seed}:", np.round(found[-1], 3), file=sys.stderr)
        met, *means, right = 100 * np.mean(found, axis=0)
        met = f"{round(met * len(found) / 100)} of {len(found)}"
        rows.append([f"{share:.0%}", met, *means, 100 * right / (means[-1] or np.nan)])
    headings = ["Labelled", "Precision met", "Error, %", "Estimated, %", "Accepted, %"]
    headings += ["With hindsight, %", "Given 0.99 or more, %", "Of those right, %"]
    print_table(headings, rows, digits=1)


def asking(questions, draws, shares):
    """The true and the estimated error, as the rows that are asked for are labelled."""
    found = np.zeros((draws or 3, 4, 2))
    for seed, rounds in enumerate(found):
        is_labelled = questions.draw(shares[0], seed)
        for errors in rounds:
            model = questions.fit(is_labelled)
            error = (model.transduction_ != questions.truth)[~is_labelled].mean()
            errors[:] = 100 * error, 100 * model.estimated_error_
            is_labelled[model.rows_to_label(ASKED)] = True
    worst = np.abs(found[..., 0] - found[..., 1]).max(axis=0)
    rows = [[number, *found[:, number].mean(axis=0), worst[number]] for number in range(4)]
    print_table(["Rounds", "Error, %", "Estimated, %", "Largest difference"], rows, digits=1)


def doubts(questions, draws, shares):
    """The average precision with which labels that were made wrong are found."""
    rows, n_classes = [], questions.truth.max() + 1
    for share in shares:
        found = []
        for seed in range(draws or 2):
            is_labelled, generator = questions.draw(share, seed), np.random.default_rng([seed, 1])
            is_wrong = generator.random(len(is_labelled)) < 0.05
            shifts = is_wrong * generator.integers(1, n_classes, len(is_wrong))
            labels = (questions.truth + shifts) % n_classes
            ours = questions.fit(is_labelled, labels).label_doubts_[is_labelled]
            theirs = cleanlab_doubts(questions.vectors[is_labelled], labels[is_labelled])
            found.append(
                [average_precision_score(is_wrong[is_labelled], d) for d in (ours, *theirs)]
            )
        ours, *theirs = np.mean(found, axis=0)
        rows.append([f"{share:.0%}", ours, theirs[0], max(theirs)])
    print_table(
        ["Labelled", "graphfit", "cleanlab, by default", "cleanlab, at its best C"], rows, 3
    )


def cleanlab_doubts(vectors, labels):
    """cleanlab's scores from five folds of logistic regression, for C of 1, 10 and 100."""
    from cleanlab.rank import get_label_quality_scores

    codes = np.unique(labels, return_inverse=True)[1]
    for strength in (1, 10, 100):
        chances = np.zeros((len(codes), codes.max() + 1))
        for seen, hidden in KFold(5, shuffle=True, random_state=0).split(codes):
            model = LogisticRegression(C=strength, max_iter=300).fit(vectors[seen], codes[seen])
            chances[np.ix_(hidden, model.classes_)] = model.predict_proba(vectors[hidden])
        yield 1 - get_label_quality_scores(codes, chances)


def main():
    parts = {part.__name__: part for part in (text, precision, asking, doubts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--draws", type=int, help="Of the labelled rows.")
    parser.add_argument("--shares", type=float, nargs="+", default=SHARES, help="Labelled.")
    arguments = parser.parse_args()
    questions = Questions(arguments.folder)
    for name in arguments.parts:
        parts[name](questions, arguments.draws, arguments.shares)


if __name__ == "__main__":
    main()
