"""Who asks for an operation, and what that person may do."""

from __future__ import annotations

from dataclasses import dataclass

from critlab.errors import AccessDenied

ADMIN = "admin"  # the holder of CRITLAB_TOKEN, or the one user of a service without tokens
READER = "reader"  # the holder of CRITLAB_READ_TOKEN


@dataclass(frozen=True)
class Caller:
    name: str = ADMIN
    run_code: bool = False
    read_only: bool = False
    worker: bool = False  # it trains runs, and does nothing else

    def require_admin(self) -> None:
        if self.name != ADMIN:
            raise AccessDenied("Only the holder of CRITLAB_TOKEN may do this.")

    def require_owner(self, owner: str, what: str) -> None:
        if self.name not in (owner, ADMIN):
            raise AccessDenied(f"{what} belongs to {owner}.", "Only its owner can change it.")

    def require_run_code(self) -> None:
        if not self.run_code and self.name != ADMIN:
            fix = "Ask for one that was made with `critlab token add --run-code`."
            raise AccessDenied(f"The token of {self.name} may not run code, such as scripts.", fix)
        if not self.run_code:
            cause = "This service has no token, so it takes no code, such as scripts."
            raise AccessDenied(
                cause, "Start it with `critlab up --run-code`, or set CRITLAB_TOKEN."
            )
