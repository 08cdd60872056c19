"""numba's cache of compiled code, made so that its faults cost only the time to compile."""

import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numba.core import caching, dispatcher, serialize
from numba.core.runtime import rtsys


class ForgivingCache(caching.FunctionCache):
    """It goes on if the disk is full, and starts anew if a file cannot be read."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return self._load(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def _load(self, sig: Any, target_context: Any) -> Any:
        return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # it reads the index again, which may still be damaged
            super().save_overload(sig, data)


class CheckedCache(ForgivingCache):
    """It never runs damaged code. Only for our own kernels: plain numba cannot read its entries."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFile(self.cache_path, self._impl.filename_base, stamp)

    def _load(self, sig: Any, target_context: Any) -> Any:
        """numba would first import all that it can compile, which a small job notices."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


class _CheckedFile(caching.IndexDataCacheFile):
    """An entry repeats its key, as two processes that compile at once may take the same file."""

    def save(self, key: Any, data: Any) -> None:
        content = serialize.dumps((key, data))
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        checksum, content = super().load(key) or (None, b"")
        if checksum != zlib.crc32(content):
            return None
        own, data = pickle.loads(content)
        return data if own == key else None


@contextmanager
def forgiving_caches() -> Iterator[None]:
    """Around the import of a library whose kernels ask for a cache."""
    dispatcher.FunctionCache = ForgivingCache  # type: ignore[attr-defined]
    try:
        yield
    finally:
        dispatcher.FunctionCache = caching.FunctionCache  # type: ignore[attr-defined]
