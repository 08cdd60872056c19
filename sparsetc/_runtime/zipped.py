"""Read arrays from a ZIP file without believing the sizes that it claims."""

import io
import math
import zipfile
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

HEADER_BYTES = 1 << 14  # NumPy refuses a header of over 10,000
MOST_DEFLATION = 1032  # the best ratio that the method can reach


def check_members(archive: zipfile.ZipFile, n_bytes: int) -> None:
    """Raise ValueError unless a file of `n_bytes` can hold the members that it lists."""
    members = archive.infolist()
    if sum(member.compress_size for member in members) > n_bytes:
        raise ValueError("its members are larger than the file")
    # zipfile unpacks the other methods with no bound on memory.
    ratios = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: MOST_DEFLATION}
    for member in members:
        if member.compress_type not in ratios:
            raise ValueError("it is compressed by a method other than deflate")
        if member.file_size > ratios[member.compress_type] * member.compress_size:
            raise ValueError("a member claims more bytes than it can hold")


def array_header(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type of a .npy member. Raises ValueError if it is too small for them."""
    with archive.open(name) as member:
        head = io.BytesIO(member.read(HEADER_BYTES))
    is_first_version = npy.read_magic(head) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read(head)
    n_bytes = math.prod(shape) * max(1, dtype.itemsize)
    if not dtype.hasobject and n_bytes > archive.getinfo(name).file_size - head.tell():
        raise ValueError("an array claims more values than it holds")
    return shape, dtype


def read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    array_header(archive, name)
    with archive.open(name) as member:
        array = npy.read_array(member, allow_pickle=False)
        if member.read(1):  # zipfile compares the checksum only at a member's end
            raise ValueError("an array is followed by other bytes")
    return array
