"""The tables. A change here needs a migration in `migrations/versions`. Times are Unix seconds."""

import re

from sqlalchemy import (
    JSON,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class AnyText(TypeDecorator[str]):
    """Text from PLCs, folders and people. A NUL or a byte that is not UTF-8 would lose the whole row."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and re.sub("[\0\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", value)


metadata = MetaData()

setups = Table(
    "setups",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("release", AnyText, nullable=False),
    Column("model_digest", AnyText, nullable=False),
    Column("settings", JSON, nullable=False),
)

measurements = Table(
    "measurements",
    metadata,
    Column("camera", AnyText, primary_key=True),
    Column("at_s", Double, primary_key=True),
    Column("status", AnyText, nullable=False),
    Column("error_mm", Double),
    Column("uncertainty_mm", Double),
    Column("edge_px", Double),
    Column("angle_deg", Double),
    Column("centre_mm", Double),
    Column("width_mm", Double),
    Column("camber_mm", Double),
    sqlite_with_rowid=False,
)

passes = Table(
    "passes",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("camera", AnyText, nullable=False),
    Column("coil", AnyText),
    Column("at_s", Double, nullable=False, index=True),
    Column("end_s", Double, nullable=False),
    Column("frames", Integer, nullable=False),
    Column("measured", Integer, nullable=False),
    Column("blind", Integer, nullable=False),
    Column("mean_mm", Double),
    Column("peak_mm", Double),
    Column("operator_sign", Integer),
    Column("setup_id", AnyText, nullable=False),
)

alarms = Table(
    "alarms",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("source", AnyText, nullable=False),
    Column("kind", AnyText, nullable=False),
    Column("message", AnyText, nullable=False),
    Column("subject", AnyText),
    Column("at_s", Double, nullable=False, index=True),
    Column("cleared_s", Double),
    Column("acknowledged_s", Double),
    Column("acknowledged_by", AnyText),
    Column("setup_id", AnyText),
)

slabs = Table(
    "slabs",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("slab", AnyText, nullable=False),
    Column("at_s", Double, nullable=False, index=True),
    Column("verdict", AnyText, nullable=False),
    Column("faults", Integer, nullable=False),
    Column("uninspected_mm", Double),
    Column("length_mm", Double),
    Column("threshold", Double, nullable=False),
    Column("setup_id", AnyText, nullable=False),
    Column("reviewed_s", Double, index=True),
    Column("reviewed_by", AnyText),
    Column("exported_s", Double),
    Column("layout", JSON, nullable=False),
)

faults = Table(
    "faults",
    metadata,
    Column("slab_id", AnyText, ForeignKey("slabs.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("origin", AnyText, nullable=False),
    Column("face", AnyText, nullable=False),
    Column("edge", AnyText),
    Column("kind", AnyText, nullable=False),
    Column("score", Double),
    Column("from_head_mm", Double),
    Column("from_edge_mm", Double),
    Column("along_mm", Double, nullable=False),
    Column("across_mm", Double, nullable=False),
    Column("length_mm", Double, nullable=False),
    Column("width_mm", Double, nullable=False),
    Column("camera", AnyText, nullable=False),
    Column("decision", AnyText),
    Column("decided_s", Double),
    Column("decided_by", AnyText),
    Index("ix_faults_decision", "decision", "slab_id"),
)

changes = Table(
    "changes",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("at_s", Double, nullable=False, index=True),
    Column("who", AnyText, nullable=False),
    Column("what", AnyText, nullable=False),
)
