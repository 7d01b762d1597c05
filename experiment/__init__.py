"""From a config to a run folder."""

from arcbase import compat as compat  # Importing it lets the old module names be found.
