"""Record batches for requests, sound or damaged, and the outline of those in a response."""

import gzip
import struct

from .spec_codec import unsigned_varint

GZIP, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 1, 8, 16, 32
BASE_TIMESTAMP = 1_700_000_000_000


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def varint(number):
    return unsigned_varint(number << 1 ^ number >> 63)


def sized(data):
    return varint(-1) if data is None else varint(len(data)) + data


def record(index, key, value):
    """Each is a millisecond later than the one before."""
    return sized(b"\0" + varint(index) + varint(index) + sized(key) + sized(value) + varint(0))


def batch(count=1, key=b"k", value=b"v", attributes=0, producer=(-1, -1), sequence=-1, **header):
    """`header` overrides what would be right: timestamp, max_timestamp, last_delta, ..."""
    records = b"".join(record(index, key, value) for index in range(count))
    if attributes & 7 == GZIP:
        records = gzip.compress(records, mtime=0)
    timestamp = header.get("timestamp", BASE_TIMESTAMP)
    covered = struct.pack(">hiqqqhii", attributes, header.get("last_delta", count - 1), timestamp,
                          header.get("max_timestamp", timestamp + count - 1), *producer, sequence,
                          header.get("record_count", count)) + header.get("records", records)
    return struct.pack(">qiibI", header.get("base_offset", 0), len(covered) + 9, -1,
                       header.get("magic", 2), header.get("crc", crc32c(covered))) + covered


def outline(records):
    """What each whole batch's header says, but for its times and producer id."""
    found, position = [], 0
    while position + 61 <= len(records):
        base, size, epoch, attributes, last_delta, producer_epoch, sequence, count = (
            struct.unpack_from(">qii5xhi24xhii", records, position))
        position += 12 + size
        if position <= len(records):
            found.append(f"{base}..{base + last_delta} epoch={epoch} attributes={attributes} "
                         f"producer_epoch={producer_epoch} sequence={sequence} count={count}")
    return found
