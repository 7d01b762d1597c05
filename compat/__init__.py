"""What keeps programs, configs and run folders of earlier releases working. Nothing new goes here.

`modules` has the modules that moved, `names` the methods, fields and arguments that were renamed,
`agents` the methods that were replaced, and `stored` what older configs and checkpoints lack.
"""

from arcbase.compat.modules import getter, install
from arcbase.compat.names import keeps_old_names, renamed_keys

__all__ = ["getter", "keeps_old_names", "renamed_keys"]

install()
