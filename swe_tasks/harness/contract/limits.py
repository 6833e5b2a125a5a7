"""The harness's limits, which docs/reference/tasks.md states."""

MAX_TESTS = 20_000
MAX_REPLAYS = 20  # failed tests that are tried again after all that passed before them
MAX_PATH_BYTES = 1024
LOG_BYTES = 4 << 20  # what is kept of one repeat's output
SECTION_BYTES = 64 << 10  # what the log keeps of one test's output
CAPTURE_BYTES = 16 << 20  # past this, what pytest has captured of a test is thrown away
DETAIL_CHARACTERS = 4_000  # of the text that says why something failed
MAX_STRETCH = 4  # times a limit on time, on a machine so busy that the tests wait for a core
BUILD_SECONDS = 4 * 3600  # for a task's own build command
COMPILE_CPU_SECONDS = 300  # past this, the source is at fault
COMPILE_SECONDS = 600  # past this alone, the machine is
IDLE_SECONDS = 900  # a sandbox that gets no job for this long ends
FEW_GRAFT_UNITS = 3  # a header with no more users has them all compiled, entered or not
MAX_GRAFT_UNITS = 24  # no more sources are taken in for the sake of a changed header
