"""The patterns of detect-secrets, by the name of its plugin.

The light client has them written out in place of this file, by packaging/client/hatch_build.py,
since the scanner and what it depends on would be a quarter of its size.
"""

import re

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector

_plugins: dict[str, type] = get_mapping_from_secret_type_to_class()

PATTERNS: dict[str, list[re.Pattern[str]]] = {
    plugin.__module__.rpartition(".")[2]: list(plugin().denylist)
    for plugin in _plugins.values()
    if issubclass(plugin, RegexBasedDetector)
}
