"""numba's cache of compiled code, made so that its faults cost only the time to compile."""

import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from numba.core import caching, config, dispatcher, serialize
from numba.core.runtime import rtsys


class _Locations(caching.CompileResultCacheImpl):
    """numba's folders in its order, and then the first choice even if it is read-only."""

    class _ReadOnly:
        @staticmethod
        def from_function(function: Any, path: str) -> Any:
            return _first_choice(function, path)

    _locator_classes: Any = (*caching.CompileResultCacheImpl._locator_classes, _ReadOnly)  # noqa: SLF001


def _first_choice(function: Any, path: str) -> Any:
    given, in_tree, *_ = _Locations._locator_classes  # noqa: SLF001
    return (given if config.CACHE_DIR else in_tree)(function, path)  # type: ignore[attr-defined]


class ForgivingCache(caching.FunctionCache):
    """It goes on if the disk is full, and starts anew if a file cannot be read."""

    _impl_class: Any = _Locations
    last_failure: ClassVar[Exception | None] = None  # to save, for 'sparsetc compile' to report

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
        try:
            super().save_overload(sig, data)
        except Exception as error:  # it reads the index again, which may still be damaged
            ForgivingCache.last_failure = error


class CheckedCache(ForgivingCache):
    """It never runs damaged code. Only for our own kernels: plain numba cannot read its entries.

    It also reads what was compiled into a folder that is now read-only, as in a container image.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # An entry's name has a digest of its source. A file's time may not survive being packed.
        name, stamp = self._impl.filename_base, None
        self._cache_file = _CheckedFile(self.cache_path, name, stamp)
        folder = _first_choice(function, function.__code__.co_filename).get_cache_path()
        self._others = [] if folder == self.cache_path else [_CheckedFile(folder, name, stamp)]

    def _load(self, sig: Any, target_context: Any) -> Any:
        """numba would first import all that it can compile, which a small job notices."""
        rtsys.initialize(target_context)
        key = self._index_key(sig, target_context.codegen())
        for entries in (self._cache_file, *self._others):
            if (data := entries.load(key)) is not None:
                return self._impl.rebuild(target_context, data)
        return None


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
