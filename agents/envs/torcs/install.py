"""Finds the user's TORCS, and refuses a build whose memory layout is not the one we know."""

import platform
from dataclasses import dataclass
from pathlib import Path

from critlab.errors import InvalidInput, suggestion

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu/torcs")
DATA = Path("/usr/share/games/torcs")
BUILD = "1.3.7"
_INSTALL = f"Run `apt-get install torcs` ({BUILD}, amd64) on a worker, and restart that worker."


@dataclass(frozen=True)
class Installation:
    libraries: Path
    data: Path

    def track(self, name: str) -> Path:
        # TORCS itself answers an unknown name with an empty track, and no error.
        found = self.data.glob("tracks/*/*/*.xml")
        tracks = {path.stem: path for path in found if path.stem == path.parent.name}
        if name not in tracks:
            fix = f"{suggestion(str(name), tracks, '')} The tracks are {', '.join(sorted(tracks))}."
            raise InvalidInput(
                f"TORCS has no track {name!r}.", fix.strip(), field="env_kwargs.track"
            )
        return tracks[name]


def installation(libraries: Path = LIBRARIES, data: Path = DATA) -> Installation:
    client = libraries / "lib" / "libclient.so"  # the one library that holds the version
    if not client.exists() or not (data / "tracks").exists():
        raise InvalidInput("TORCS is not installed.", _INSTALL)
    if platform.machine() != "x86_64" or f"{BUILD}\0".encode() not in client.read_bytes():
        raise InvalidInput(f"This TORCS is an unknown build: critlab drives {BUILD}.", _INSTALL)
    return Installation(libraries, data)
