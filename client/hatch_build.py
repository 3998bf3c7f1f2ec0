"""Takes the client's part of the sources. They lie above this folder in a checkout, and inside it in an sdist."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PARTS = ("__init__.py", "__main__.py", "limits.py", "refusal.py", "contract", "readers", "client", "trying", "cli")


class Sources(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        root = here if (here / "PKG-INFO").exists() else here.parent
        build_data["force_include"] |= {str(root / "evalsvc" / part): f"evalsvc/{part}" for part in PARTS}
        licence = "LICENSE" if self.target_name == "sdist" else "licenses/LICENSE"
        build_data["force_include" if self.target_name == "sdist" else "extra_metadata"][str(root / "LICENSE")] = (
            licence
        )
