"""The `[store]` table of `plant.toml`."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, SecretStr

from millsight.core.settings import Settings


class StoreSettings(Settings):
    """Where results go, and how long they stay."""

    url: SecretStr | None = None
    """`postgresql://user:password@host/database`. By default, SQLite in the data folder."""
    max_age_days: PositiveFloat = 90.0
    max_size_gb: PositiveFloat = 50.0
    """Measurements may take half of this, and evidence files take what is left."""
    min_free_gb: NonNegativeFloat = 1.0
    """Evidence files are removed to keep this much of the disk free."""
    clip_before_s: float = Field(default=5.0, ge=0, le=60)
    clip_after_s: float = Field(default=5.0, ge=0, le=60)
