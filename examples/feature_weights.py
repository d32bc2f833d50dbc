"""Add columns of noise to a table, and see which columns each rule trusts.

python examples/feature_weights.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_wine

import graphfit as gf

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

real, truth = load_wine(return_X_y=True)
X = np.hstack([real, np.random.default_rng(0).standard_normal(real.shape)])
hidden = np.arange(len(X)) % 2 == 1
y = np.where(hidden, -1, truth)
columns = np.arange(real.shape[1])

figure = Figure(figsize=(11, 6), layout="constrained")
axes = figure.subplots(2, 2, sharex=True).flat
for ax, rule in zip(axes, (None, "covariance", "residual", "auto"), strict=True):
    model = gf.GraphClassifier(feature_weights=rule).fit(X, y)
    wrong = np.count_nonzero((model.transduction_ != truth)[hidden])
    title = f"feature_weights={rule!r}: {wrong} of {hidden.sum()} hidden labels wrong"
    print(title)
    ax.bar(columns, model.feature_weights_[: len(columns)], label="measured")
    ax.bar(columns + len(columns), model.feature_weights_[len(columns) :], label="noise")
    ax.set(title=title, ylabel="Weight")
ax.legend()
figure.supxlabel("Column")
figure.savefig(folder / "feature_weights.png", dpi=150)
print(f"Wrote {folder / 'feature_weights.png'}")
