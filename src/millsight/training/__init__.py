"""Fitting models. The only package that imports torch or scikit-learn."""
