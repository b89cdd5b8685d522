"""Copies a capture without its host name and GPU UUIDs, for use as a fixture.

    anonymize_capture.py CAPTURE COPY

It needs the zstd command. docs/capture-format.md describes the bytes.
"""

import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path

HOST = slice(40, 104)
FIRST_CHUNK = 132
CHUNK = struct.Struct("<IIQqI")
UUID = re.compile(rb"GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def sealed(data: bytes) -> bytes:
    return data + struct.pack("<I", zlib.crc32(data))


def zstd(data: bytes, flag: str) -> bytes:
    return subprocess.check_output(["zstd", "-qc", flag], input=data)


def anonymize(segment: bytes, uuids: dict[bytes, bytes]) -> bytes:
    def stand_in(found: re.Match[bytes]) -> bytes:
        return uuids.setdefault(found[0], b"GPU-00000000-0000-0000-0000-%012x" % len(uuids))

    header = sealed(segment[: HOST.start] + b"host".ljust(HOST.stop - HOST.start, b"\0"))
    parts = [header, segment[len(header) : FIRST_CHUNK]]
    at = FIRST_CHUNK
    while at < len(segment):
        kind, size, sequence, earliest, _ = CHUNK.unpack_from(segment, at)
        at += CHUNK.size + 4 + size
        payload = segment[at - size : at]
        if payload and UUID.search(plain := zstd(payload, "-d")):
            payload = zstd(UUID.sub(stand_in, plain), f"--stream-size={len(plain)}")
        fields = CHUNK.pack(kind, len(payload), sequence, earliest, zlib.crc32(payload))
        parts += [sealed(fields), payload]
    return b"".join(parts)


def main(capture: Path, copy: Path) -> None:
    copy.mkdir()
    uuids: dict[bytes, bytes] = {}
    for segment in sorted(capture.glob("*.wsseg")):
        name = "host-" + segment.name.partition("-")[2]
        (copy / name).write_bytes(anonymize(segment.read_bytes(), uuids))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
