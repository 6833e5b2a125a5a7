"""The names of what a workspace's root holds. The paths of a `TreeSpec` start with them."""

ROOT = "run"  # the root's own name, in the sandbox's folder

TREE = "tree"  # the snapshot with its patches
SITE = "site"  # the runtime's site-packages
VIEW = "view"  # modules that are imported in place of the installed ones
BUILD = "build"  # whatever else a build needs while the tests run
VENV = "venv"  # a Python that ties the last three together; see startup_hook.py
SHIMS = "shims"  # the `python` and `pytest` that tests/test.sh finds; see python_shim.py
CONFIGURATION = "configuration"  # the snapshot's version of each changed file that pytest reads
HOME = "home"
TMP = "tmp"

# A build may put a script here. Each Python runs it once, before it first imports from the view.
BEFORE_IMPORT = f"{BUILD}/before_import.py"
