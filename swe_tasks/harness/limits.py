"""The harness's limits, which docs/tasks.md states."""

MAX_TESTS = 20_000
MAX_HANDOVERS = 100  # calls of a test runner by one `__main__` block
MAX_PATH_BYTES = 1024
LOG_BYTES = 4 << 20
SECTION_BYTES = 64 << 10  # what the log keeps of one test's output
DETAIL_CHARACTERS = 4_000
BUILD_SECONDS = 4 * 3600
COMPILE_CPU_SECONDS = 300  # past this, the source is at fault
COMPILE_SECONDS = 600  # past this alone, the machine is
IDLE_SECONDS = 900
MAX_GRAFT_UNITS = 24
