"""Output in bounded memory, however much a guest prints. The owner's lock guards each of these."""

import codecs
import dataclasses
from collections import deque

from ._records import Output, Stream


class Capture:
    """The start and the end of a stream, with at most `limit` bytes together."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self.omitted = 0

    def add(self, data: bytes) -> None:
        room = self._limit // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = len(self._head) + len(self._tail) - self._limit
        if excess > 0:
            del self._tail[:excess]
            self.omitted += excess

    def holds(self, data: bytes) -> bool:
        return data in self._head or data in self._tail or not self.omitted and (
            data in self._head[-len(data):] + self._tail[:len(data)])

    def value(self) -> bytes:
        return bytes(self._head + self._tail)


class Feed:
    """The pieces that have arrived and have not been taken yet."""

    # What a piece costs beyond its bytes, so that a flood of tiny ones is bounded too.
    _OVERHEAD = 256

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pieces: deque[Output] = deque()
        self._size = 0
        self._omitted = 0
        self._decoders = {stream: codecs.getincrementaldecoder("utf-8")("replace")
                          for stream in ("stdout", "stderr")}

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def is_full(self) -> bool:
        return self._size > self._limit

    def add(self, stream: Stream, data: bytes) -> None:
        """Empty data ends the stream. The oldest pieces make room, if there is none."""
        text = self._decoders[stream].decode(data, final=not data)
        if not data and not text:
            return
        while self.is_full():
            self._omitted += len(self._pop().data)
        self._pieces.append(Output(stream, data, text))
        self._size += len(data) + self._OVERHEAD

    def take(self) -> Output:
        omitted, self._omitted = self._omitted, 0
        return dataclasses.replace(self._pop(), omitted=omitted)

    def _pop(self) -> Output:
        piece = self._pieces.popleft()
        self._size -= len(piece.data) + self._OVERHEAD
        return piece
