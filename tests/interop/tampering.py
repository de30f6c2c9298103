"""Changes a stored record under a running broker, as a faulty disk or tool would."""

import struct

from differential.batches import crc32c

CRC, CHECKED = 17, 21  # where in a batch its CRC lies, and what that covers begins


def tamper(broker, topic, old, new, mends_crc=True):
    """Replaces bytes of an uncompressed batch of partition 0 by as many others."""
    assert len(old) == len(new)
    (segment,) = (path for path in (broker.data / f"{topic}-0").glob("*.log")
                  if old in path.read_bytes())
    (batch,) = (batch for batch in broker.stored_batches(topic) if old in batch)
    changed = bytearray(batch.replace(old, new))
    if mends_crc:
        struct.pack_into(">I", changed, CRC, crc32c(changed[CHECKED:]))
    with segment.open("r+b") as file:
        file.seek(segment.read_bytes().index(batch))
        file.write(changed)
