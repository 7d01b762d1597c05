import os

import pytest
from joblib.externals.loky.process_executor import TerminatedWorkerError

from arcbase.envs.cores import on_own_core, own_process


def test_a_block_keeps_one_process_to_itself_and_a_dead_one_is_replaced():
    with own_process():
        first = on_own_core(os.getpid)
        with own_process():
            assert on_own_core(os.getpid) not in (first, os.getpid())
        assert on_own_core(os.getpid) == first != os.getpid()
    with pytest.raises(TerminatedWorkerError), own_process():
        on_own_core(os._exit, 1)
    with own_process():
        assert on_own_core(abs, -1) == 1
    assert on_own_core(os.getpid) == os.getpid()
