"""Another name for `critlab.agents.fused`, which programs written for the first release import."""

import importlib
import pkgutil
import sys

from critlab.agents import fused

for _module in pkgutil.iter_modules(fused.__path__):
    _loaded = importlib.import_module(f"{fused.__name__}.{_module.name}")
    sys.modules[f"{__name__}.{_module.name}"] = globals()[_module.name] = _loaded
