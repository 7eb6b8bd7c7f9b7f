"""The numbers of base/protocol.h, which explains them, and of enum source_format."""

from enum import IntEnum


class Step(IntEnum):
    """enum step_kind"""

    FILES = 0
    LITERAL = 1
    MAP = 2
    FILTER = 3
    FLAT_MAP = 4
    MAP_VALUES = 5
    FLAT_MAP_VALUES = 6
    PARTITIONS = 7
    PRODUCT = 8
    UNION = 9
    COALESCE = 10
    FOLD = 11
    COUNT = 12
    SUM = 13
    LIMIT = 14
    SCATTER = 15
    GATHER = 16
    RENDER = 17
    STORED = 18
    REMOTE = 19
    RANGE = 20
    COLUMNS = 21
    CONTENDERS = 22


class Shuffle(IntEnum):
    """enum shuffle_kind"""

    REDUCE = 0
    COMBINE = 1
    DISTINCT = 2
    GROUP = 3
    JOIN = 4
    LEFT_JOIN = 5
    RIGHT_JOIN = 6
    FULL_JOIN = 7
    PLACE = 8
    SPREAD = 9
    SORT = 10
    SORT_DESCENDING = 11


class ActionParts(IntEnum):
    """enum action_parts"""

    PARTITIONS = 0
    BLOCKS = 1
    MERGED = 2


class Flag(IntEnum):
    """enum step_flag"""

    SEES_INDEX = 1
    ACCUMULATES = 2
    VOLATILE = 4
    LOCAL = 8
    FIRST_PART = 16
    WRITES_COLUMNS = 32
    UNSTORED = 64
    SLIDES = 128
    CHANGES = 256
    SHARES = 512
    SETS_CONTEXT = 1024
    KEEPS_STATE = 2048
    LOG_ENTRIES = 4096
    SEES_CLASS_STATE = 8192


class Storage(IntEnum):
    """enum storage_level"""

    NONE = 0
    MEMORY = 1
    DISK = 2
    MEMORY_AND_DISK = 3


class Role(IntEnum):
    """enum process_role"""

    WORKER = 0
    DRIVER = 1
    SUBMITTER = 2


class Message(IntEnum):
    """enum message_type"""

    REPLY = 0
    ERROR = 1
    HELLO = 2
    SPAWN = 3
    REAP = 4
    SETUP = 5
    SCRIPT = 6
    SOURCE = 7
    SPLIT_OFFSETS = 8
    READ = 9
    MOVE_SPLITS = 10
    ATTACH = 11
    FETCH = 12
    STEP = 13
    PERSIST = 14
    DATASET = 15
    ACTION = 16
    NEXT = 17
    FORGET = 18
    PRINTED = 19
    RESULT = 20
    TASK = 21
    OPEN = 22
    BLOB = 23
    CLOSE = 24
    OUTPUT = 25
    ROOM = 26
    STORE = 27
    EARLIER = 28
    DONE = 29
    CONCURRENCY = 30
    CONNECT = 31
    CALL = 32
    EXPIRE = 33
    PROFILE = 34
    BEGIN = 35
    FIRST_BYTES = 36
    TAINTED = 37
    REUSE = 38


class Source(IntEnum):
    """enum source_format"""

    LINES = 0
    BYTE_LINES = 1
    CSV = 2
    JSON_LINES = 3
    WHOLE_TEXT = 4
    WHOLE_BYTES = 5
    FIXED = 6
    JSON_VALUES = 7
    PARQUET = 8


class ResultPart(IntEnum):
    """enum result_part"""

    LINES = 0
    TEXT = 1
    FILE = 2
    COLUMNS = 3
