"""Gives what has been decided the objective that it was decided by.

Settling looked at each seed's peak, and tuning ranked by the final mean. Any other study is left
without an objective, and so has the default one.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_RETURN = {"metric": "eval/return", "goal": "maximize"}


def upgrade() -> None:
    studies = sa.table("studies", sa.column("id"), sa.column("objective", sa.JSON))
    trials = sa.table("trials", sa.column("score"), sa.column("objective", sa.JSON))
    arms = sa.table("arms", sa.column("id"), sa.column("study_id"))
    looks = sa.table("looks", sa.column("arm_id"))
    looked = sa.select(arms.c.study_id).where(arms.c.id.in_(sa.select(looks.c.arm_id)))
    by_peak, by_final = (_RETURN | {"score": each} for each in ("mean_of_max", "final_mean"))
    connection = op.get_bind()
    connection.execute(studies.update().where(studies.c.id.in_(looked)).values(objective=by_peak))
    scored = trials.c.score.is_not(None)
    connection.execute(trials.update().where(scored).values(objective=by_final))
