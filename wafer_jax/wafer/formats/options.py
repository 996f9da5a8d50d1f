"""What a user may tell the readers, where a file does not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wafer_jax.errors import SettingError

COLUMN_ROLES = ("x", "y", "bin", "verdict", "lot", "wafer", "condition")


@dataclass(frozen=True, slots=True)
class Options:
    """Settings for every file of one call."""

    pass_bins: frozenset[str] = frozenset()
    """Spelt as `bins.bin_code` spells them."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """A die list's heading for each of the roles that it names."""

    def __post_init__(self) -> None:
        if unknown := [role for role in self.columns if role not in COLUMN_ROLES]:
            raise SettingError(f"--columns has no role {unknown[0]}; choose from {', '.join(COLUMN_ROLES)}")
