"""What `new(...).digest()` and `new(...).hexdigest()` are lowered to.

The machine has no value for a hash object, which changes in place. So making one and reading it
count as one call, of a function here, and CPython runs that function if the machine cannot.
"""

from collections.abc import Callable
from typing import Any


def digest(new: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    return new(*arguments, **keywords).digest()


def hexdigest(new: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    return new(*arguments, **keywords).hexdigest()
