"""What run folders and data sets share of their format. docs/runs.md lists the formats."""

import json
from pathlib import Path

FORMAT_VERSION = 4


def format_3_operations() -> dict[str, list[str]]:
    """Those of `env=arc_task` by group, in the order that files which name none mean."""
    return json.loads(Path(__file__).with_name("format_3_operations.json").read_bytes())
