"""Labelled frames, from masks or the export of any common labelling tool."""

from millsight.formats.labels.examples import Example, LabelledSet
from millsight.formats.labels.loading import load_all_good, load_labelled

__all__ = ["Example", "LabelledSet", "load_all_good", "load_labelled"]
