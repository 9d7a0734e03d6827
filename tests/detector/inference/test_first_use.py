import subprocess
import sys

# Each thread asks what every inference first asks, at the same moment, as a pass's workers do.
SCRIPT = """
import sys, threading
from detector.inference.openvino_library import openvino

sys.setswitchinterval(1e-6)
together = threading.Barrier(8)

def use():
    together.wait()
    print(openvino.Type.u8.to_dtype(), end=" ")

for _ in range(8):
    threading.Thread(target=use).start()
"""


def test_threads_that_first_use_openvino_together_do_not_deadlock():
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True, timeout=120)
    assert printed.count("uint8") == 8
