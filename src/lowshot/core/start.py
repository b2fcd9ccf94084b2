"""`python -m lowshot.core.start SCRIPT ...` runs a script without collecting its imports.

torch and transformers make millions of lasting objects. Scanning them for garbage, as they load and
again at exit, takes a third of a short job's time.
"""

import gc
import runpy
import sys

if __name__ == "__main__":
    del sys.argv[0]
    gc.disable()
    runpy.run_path(sys.argv[0])  # its imports alone
    gc.freeze()
    gc.enable()
    runpy.run_path(sys.argv[0], run_name="__main__")
    gc.freeze()
