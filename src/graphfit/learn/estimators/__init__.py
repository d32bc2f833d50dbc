"""The scikit-learn estimators. They check input and keep results; the methods do the work."""
