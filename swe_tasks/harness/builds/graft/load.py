"""Load a graft's library. A copy stands alone in the workspace, as its `BEFORE_IMPORT` script."""

import ctypes
import os


def load(folder: str) -> None:
    """Load the library in `folder`. If that fails, write why, and end the process."""
    try:
        tripwires = None
        if os.path.exists(f"{folder}/tripwires.so"):
            tripwires = ctypes.CDLL(f"{folder}/tripwires.so", os.RTLD_GLOBAL)
        # Locally, and before the wheel's libraries: that keeps their own symbol order.
        library = ctypes.CDLL(f"{folder}/graft.so")
        library.graft_watch(os.fsencode(f"{folder}/marks"))
        if tripwires:
            handle = ctypes.c_void_p(library._handle)
            tripwires.graft_connect(handle, os.fsencode(f"{folder}/tripped"))
    except OSError as error:
        with open(f"{folder}/failure", "w") as failure:
            failure.write(str(error))
        os._exit(1)  # never fall back on the wheel's own code


if __name__ == "__main__":
    load(os.path.dirname(__file__))
