"""Kaldi's tables of features."""

import ctypes
import os
import sys
from collections.abc import Iterator
from ctypes import POINTER, c_char_p, c_int, c_size_t

import numpy as np

from bellmix import _capi
from bellmix._capi import STATUS, Handle, c_string, declare, lib
from bellmix._input.arguments import check_choice
from bellmix._input.arrays import FloatArray
from bellmix.typing import ArchiveFormat

_FORMATS: tuple[ArchiveFormat, ...] = ("ark", "scp")

declare(
    {
        "bmx_archive_specifier": (c_char_p, c_char_p, POINTER(c_int)),
        "bmx_archive_open_file": (STATUS, c_int, c_char_p, POINTER(Handle)),
        "bmx_archive_next": (STATUS, Handle, POINTER(c_char_p)),
        "bmx_archive_rows": (STATUS, Handle, c_size_t, POINTER(_capi.Rows)),
        "bmx_archive_free": (None, Handle),
    }
)


def _next_block(archive: Handle) -> FloatArray:
    rows = _capi.Rows()
    lib.bmx_archive_rows(archive, sys.maxsize, rows)
    dtype = np.dtype(_capi.DTYPES[rows.dtype])
    shape = rows.n_rows, rows.n_columns
    if rows.n_rows == 0:
        return np.empty(shape, dtype)
    size = ((rows.n_rows - 1) * rows.stride + rows.n_columns) * dtype.itemsize
    strides = rows.stride * dtype.itemsize, dtype.itemsize
    memory = (ctypes.c_char * size).from_address(rows.data)
    block: FloatArray = np.ndarray(shape, dtype, memoryview(memory), strides=strides).copy()
    return block


def read_archive(
    path: str | os.PathLike[str], format: ArchiveFormat = "auto"
) -> Iterator[tuple[str, FloatArray]]:
    """Yield each key of a Kaldi ark or scp file, with its matrix.

    `format` is "ark", "scp" or "auto", which is "scp" if the name ends in .scp. `path` may say
    instead, as in "t,ark:feats.txt". Double and text entries are float64, and float and compressed
    ones float32. A vector is a matrix of one row.

    Raises OSError if a file cannot be read, and ValueError if one is cut or corrupt, or an scp
    entry is a shell command.
    """
    name = c_string(path)
    check_choice(format, "format", ("auto", *_FORMATS))
    if (named := lib.bmx_archive_specifier(name, code := c_int())) is not None:
        name, format = b"/dev/stdin" if named == b"-" else named, _FORMATS[code.value]
    elif format == "auto":
        format = "scp" if name.lower().endswith(b".scp") else "ark"
    archive, key = Handle(), c_char_p()
    try:
        lib.bmx_archive_open_file(_FORMATS.index(format), name, archive)
        while True:
            lib.bmx_archive_next(archive, key)
            if key.value is None:
                return
            blocks = [_next_block(archive)]
            while len(blocks[-1]):
                blocks.append(_next_block(archive))
            yield os.fsdecode(key.value), blocks[0] if len(blocks) < 3 else np.concatenate(blocks)
    finally:
        lib.bmx_archive_free(archive)
