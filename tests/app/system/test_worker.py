import os
import sys

import pytest

from app.system.threads.worker import Worker


class NicenessReader(Worker):
    def _run(self):
        self.niceness = os.nice(0)


@pytest.mark.skipif(sys.platform != "linux" or os.nice(0) == 19, reason="no lower priority")
@pytest.mark.parametrize("in_background", [False, True])
def test_only_a_background_workers_own_thread_gives_way(in_background):
    own, worker = os.nice(0), NicenessReader("reader", in_background=in_background)
    worker.start()
    assert worker.join(10)
    assert (worker.niceness > own) == in_background and os.nice(0) == own
