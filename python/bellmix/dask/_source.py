"""Blocks of rows that answer the library's requests where they are: include/bellmix/source.h."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p

from bellmix import _capi
from bellmix._capi import STATUS, Compute, declare, lib, members
from bellmix._input.arrays import Rows

_ERR_CANCELLED = 9


class _Reply(ctypes.Structure):
    _fields_ = members((c_void_p, "bytes"), (c_size_t, "size"))


_AskFunction = ctypes.CFUNCTYPE(c_int, c_void_p, c_size_t, POINTER(_Reply), c_void_p)


class _Source(_capi.Sized):
    _fields_ = members(
        (c_size_t, "n_blocks"),
        (c_void_p, "read"),
        (_AskFunction, "ask"),
        (c_void_p, "context"),
        (c_size_t, "memory"),
    )


_WORK = (POINTER(_capi.Rows), POINTER(Compute))
declare(
    {
        "bmx_answer": (STATUS, c_char_p, c_size_t, c_size_t, *_WORK, POINTER(_Reply)),
        "bmx_reply_add": (STATUS, POINTER(_Reply), c_char_p, c_size_t),
        "bmx_reply_clear": (None, POINTER(_Reply)),
    }
)


@contextmanager
def _new_reply() -> Iterator[_Reply]:
    reply = _Reply()
    try:
        yield reply
    finally:
        lib.bmx_reply_clear(reply)


def answer_request(request: bytes, block: int, rows: Rows, compute: Compute) -> bytes:
    """One block's reply."""
    with _new_reply() as reply:
        lib.bmx_answer(request, len(request), block, rows.struct, compute, reply)
        return ctypes.string_at(reply.bytes, reply.size)


def add_replies(*parts: bytes) -> bytes:
    """The reply of all the blocks behind these, added from left to right."""
    with _new_reply() as reply:
        for part in parts:
            lib.bmx_reply_add(reply, part, len(part))
        return ctypes.string_at(reply.bytes, reply.size)


@contextmanager
def source(n_blocks: int, ask: Callable[[bytes], bytes]) -> Iterator[int]:
    """Give the address of a bmx_source, and raise whatever `ask` raised when the library called."""
    raised: list[BaseException] = []

    def relay(request: int, size: int, reply: object, _: int) -> int:
        try:
            whole = ask(ctypes.string_at(request, size))
            lib.bmx_reply_add(reply, whole, len(whole))
        except BaseException as error:
            raised.append(error)
            return _ERR_CANCELLED
        return 0

    struct = _Source(n_blocks=n_blocks, ask=_AskFunction(relay))
    try:
        yield ctypes.addressof(struct)
    finally:
        if raised:
            raise raised.pop() from None
