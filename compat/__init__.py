"""What keeps programs, configs and run folders of earlier releases working. Nothing new goes here.

`modules` has the modules that moved, `names` the methods, fields and arguments that were renamed,
and `configs` the keys that stored configs lack.
"""

from arcbase.compat import modules
from arcbase.compat.names import keeps_old_names, renamed_keys

__all__ = ["keeps_old_names", "renamed_keys"]

modules.install()
