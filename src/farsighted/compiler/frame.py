"""The layout of the memory that a translated problem works in: one array, seen as ints (I) and as floats (F)."""

# Words with a fixed address.
SERVICE = 0  # the address of the function that makes draws and grows lists
TOP, BASE, END = 1, 2, 3  # the arena for lists, which each call fills afresh from BASE
RESULT = 4  # of `terminal` and `actions`
REWARD, WAIT, FLOW, TIMED = 5, 6, 7, 8
DEPTH, LEVELS, VALID, CHANCE, MOVED = 9, 10, 11, 12, 13  # the branch in hand
PATH, TABLES, TABLES_END = 14, 15, 16  # where its levels and their outcomes are kept
STREAM = 17  # four words: the state of the random stream
MAX_SLOTS = 200  # of a state or an action
STATE = 32  # first 0, or 1 more than the number of a label that stands for the whole state; then its slots
ACTION, AFTER, PARAMETERS = (STATE + i * (MAX_SLOTS + 1) for i in (1, 2, 3))
MAX_PARAMETERS = 2_000
DATA = PARAMETERS + MAX_PARAMETERS

# The entry points, and what they return.
TERMINAL, ACTIONS, STEP, SENSE = range(4)
DONE, DECLINED, DROPPED = range(3)  # DECLINED: Python would raise, or give what the machine cannot

# The services, beyond the laws of `problem.laws`. Each returns at most FAILED + DROPPED if it fails.
AMONG, GROW, BITS = range(10, 13)
FAILED = -(2**62)
