"""The base of every package's settings."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Frozen settings in which an unknown key is an error. A field's docstring describes it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
