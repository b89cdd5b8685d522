"""Copies a capture without its host name, GPU UUIDs and folders, for use as a fixture.

    anonymize_capture.py CAPTURE COPY [FOLDER=STAND_IN ...]

It needs the zstd command. docs/capture-format.md describes the bytes.
"""

import io
import re
import struct
import subprocess
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

HOST = slice(40, 104)
FIRST_CHUNK = 132
CHUNK = struct.Struct("<IIQqI")
UUID = re.compile(rb"GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def sealed(data: bytes) -> bytes:
    return data + struct.pack("<I", zlib.crc32(data))


def zstd(data: bytes, flag: str) -> bytes:
    return subprocess.check_output(["zstd", "-qc", flag], input=data)


def read_varint(data: io.BytesIO) -> int:
    (byte,) = data.read(1)
    return byte if byte < 128 else byte - 128 + 128 * read_varint(data)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def with_names(payload: bytes, rename: Callable[[bytes], bytes]) -> bytes:
    data = io.BytesIO(payload)
    names = [rename(data.read(read_varint(data))) for _ in range(read_varint(data))]
    return varint(len(names)) + b"".join(varint(len(name)) + name for name in names) + data.read()


def anonymize(segment: bytes, rename: Callable[[bytes], bytes]) -> bytes:
    header = sealed(segment[: HOST.start] + b"host".ljust(HOST.stop - HOST.start, b"\0"))
    parts = [header, segment[len(header) : FIRST_CHUNK]]
    at = FIRST_CHUNK
    while at < len(segment):
        kind, size, sequence, earliest, _ = CHUNK.unpack_from(segment, at)
        at += CHUNK.size + 4 + size
        payload = segment[at - size : at]
        if payload:
            plain = with_names(zstd(payload, "-d"), rename)
            payload = zstd(plain, f"--stream-size={len(plain)}")
        fields = CHUNK.pack(kind, len(payload), sequence, earliest, zlib.crc32(payload))
        parts += [sealed(fields), payload]
    return b"".join(parts)


def main(capture: Path, copy: Path, folders: list[str]) -> None:
    uuids: dict[bytes, bytes] = {}

    def stand_in(found: re.Match[bytes]) -> bytes:
        return uuids.setdefault(found[0], b"GPU-00000000-0000-0000-0000-%012x" % len(uuids))

    def rename(name: bytes) -> bytes:
        for pair in folders:
            old, _, new = pair.encode().partition(b"=")
            name = name.replace(old, new)
        return UUID.sub(stand_in, name)

    copy.mkdir()
    for segment in sorted(capture.glob("*.wsseg")):
        name = "host-" + segment.name.partition("-")[2]
        (copy / name).write_bytes(anonymize(segment.read_bytes(), rename))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
