"""The methods that critlab can train: one declaration each, and the presets."""

from critlab.methods.built_in import METHODS, VARIANTS, built_in, parse_label
from critlab.methods.declaration import EDITION, FIRST_EDITION, Method

__all__ = ["EDITION", "FIRST_EDITION", "METHODS", "VARIANTS", "Method", "built_in", "parse_label"]
