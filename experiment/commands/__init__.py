"""The console commands."""

import gc

gc.set_threshold(100_000, 20, 100)  # The usual pace costs a tenth of imports and tracing.
