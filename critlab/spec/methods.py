from critlab.methods import METHODS as _METHODS
from critlab.methods.built_in import SUFFIXES as _SUFFIXES

SUFFIXES = {"vanilla": ""} | _SUFFIXES
METHODS = {label: (each.algo, each.variant) for label, each in _METHODS.items()}
