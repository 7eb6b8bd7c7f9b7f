"""Whether a worker may go on to serve other scripts.

It may while all that it has unpickled is *inert*: functions that keep no state, have no effects and
use only the standard library. Anything else *taints* it, since that could leave a trace. Such code
could also notice the modules that an earlier script has imported, so it never runs in a worker that
is being reused.
"""

import linecache
import os

_NEEDS_NEW_WORKER = 75  # EXIT_NEEDS_NEW_WORKER

is_tainted = False
_is_reused = False


def begin_reuse() -> None:
    global _is_reused
    _is_reused = True
    linecache.clearcache()  # a script of the same name may have other lines by now


def mark() -> None:
    """Call it before the unpickling. The engine starts the task again if the process ends here."""
    global is_tainted
    if _is_reused:
        os._exit(_NEEDS_NEW_WORKER)
    is_tainted = True
