"""Extra Trees as scikit-learn's estimators.

`estimators` has the two classes, and `fitting` what they share. Their `parameters` and `examples` go to
the engine, for which `columns` makes numbers of texts and times. `trees` makes scikit-learn's own of
what comes back. Only the first two and the last need scikit-learn.
"""
