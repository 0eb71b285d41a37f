"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "alarms",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("at_s", sa.Double(), nullable=False),
        sa.Column("cleared_s", sa.Double()),
        sa.Column("acknowledged_s", sa.Double()),
        sa.Column("acknowledged_by", sa.Text()),
        sa.Column("setup_id", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_alarms_at_s", "alarms", ["at_s"])
    op.create_table(
        "changes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("at_s", sa.Double(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_changes_at_s", "changes", ["at_s"])
    op.create_table(
        "measurements",
        sa.Column("camera", sa.Text(), nullable=False),
        sa.Column("at_s", sa.Double(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error_mm", sa.Double()),
        sa.Column("uncertainty_mm", sa.Double()),
        sa.Column("edge_px", sa.Double()),
        sa.Column("angle_deg", sa.Double()),
        sa.Column("centre_mm", sa.Double()),
        sa.Column("width_mm", sa.Double()),
        sa.Column("camber_mm", sa.Double()),
        sa.PrimaryKeyConstraint("camera", "at_s"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "passes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("camera", sa.Text(), nullable=False),
        sa.Column("coil", sa.Text()),
        sa.Column("at_s", sa.Double(), nullable=False),
        sa.Column("end_s", sa.Double(), nullable=False),
        sa.Column("frames", sa.Integer(), nullable=False),
        sa.Column("measured", sa.Integer(), nullable=False),
        sa.Column("blind", sa.Integer(), nullable=False),
        sa.Column("mean_mm", sa.Double()),
        sa.Column("peak_mm", sa.Double()),
        sa.Column("operator_sign", sa.Integer()),
        sa.Column("setup_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_passes_at_s", "passes", ["at_s"])
    op.create_table(
        "setups",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("release", sa.Text(), nullable=False),
        sa.Column("model_digest", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "slabs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("slab", sa.Text(), nullable=False),
        sa.Column("at_s", sa.Double(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("faults", sa.Integer(), nullable=False),
        sa.Column("uninspected_mm", sa.Double()),
        sa.Column("length_mm", sa.Double()),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("setup_id", sa.Text(), nullable=False),
        sa.Column("reviewed_s", sa.Double()),
        sa.Column("reviewed_by", sa.Text()),
        sa.Column("exported_s", sa.Double()),
        sa.Column("layout", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_slabs_at_s", "slabs", ["at_s"])
    op.create_index("ix_slabs_reviewed_s", "slabs", ["reviewed_s"])
    op.create_table(
        "faults",
        sa.Column("slab_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("face", sa.Text(), nullable=False),
        sa.Column("edge", sa.Text()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("score", sa.Double()),
        sa.Column("from_head_mm", sa.Double()),
        sa.Column("from_edge_mm", sa.Double()),
        sa.Column("along_mm", sa.Double(), nullable=False),
        sa.Column("across_mm", sa.Double(), nullable=False),
        sa.Column("length_mm", sa.Double(), nullable=False),
        sa.Column("width_mm", sa.Double(), nullable=False),
        sa.Column("camera", sa.Text(), nullable=False),
        sa.Column("decision", sa.Text()),
        sa.Column("decided_s", sa.Double()),
        sa.Column("decided_by", sa.Text()),
        sa.ForeignKeyConstraint(["slab_id"], ["slabs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("slab_id", "number"),
    )
    op.create_index("ix_faults_decision", "faults", ["decision", "slab_id"])
