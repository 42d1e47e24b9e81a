"""The tables and columns of release 0.3. Nothing stored is dropped."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
