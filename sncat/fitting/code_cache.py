"""Where machine code is kept between runs, safely for any number of nodes at once.

numba keys its cache by CPU and argument types, but numbers a function's files from one index, with no lock.
Two nodes that compile together can both take number 1, and one then runs the other's code. It also writes the
index first, which points at an older release's code for a moment. Here a file's name holds its whole key.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

from sncat.progress import notice


def cache_for(function: Callable[..., object], *, calls_kernels: bool) -> Any:
    """Return a function's cache, in the folder that numba chooses.

    numba notices a change to the function's own file. With `calls_kernels`, so is one to its folder or simd/.
    """
    sources = _digest(Path(function.__code__.co_filename).parent) if calls_kernels else ""
    try:
        return _Cache(function, sources)
    except RuntimeError:  # numba can write neither beside the source nor in the user's cache
        _say_that_nothing_is_kept()
        return NullCache()


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., object], sources: str) -> None:
        super().__init__(function)
        self._cache_file = self  # so that numba calls `load` and `save`
        self._release = numba.__version__, self._impl.locator.get_source_stamp(), sources

    def load(self, key: Any) -> Any:
        return self._files(key).load(key)

    def save(self, key: Any, code: Any) -> None:
        self._files(key).save(key, code)

    def _files(self, key: Any) -> Any:
        name = hashlib.sha256(repr((key, self._release)).encode()).hexdigest()[:16]
        return IndexDataCacheFile(self.cache_path, f"{self._impl.filename_base}.{name}", self._release)


@cache
def _say_that_nothing_is_kept() -> None:
    notice("No cache folder is writable, so every command compiles afresh. Set NUMBA_CACHE_DIR to one.")


@cache
def _digest(folder: Path) -> str:
    here = Path(__file__).parent
    paths = sorted({*folder.glob("*.py"), *here.glob("simd/*.py"), here / "compiling.py"})
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
