"""Requests and responses so large that they are received in place, and fetched ahead."""

import random
import socket
import struct

from harness import InteropTest, main


class LargeFramesTest(InteropTest):
    def test_a_mirror_copies_a_backlog_of_large_batches(self):
        source, destination = (self.broker(name).start() for name in ("source", "destination"))
        generator = random.Random(1)
        written = [generator.randbytes(generator.choice([50, 20000, 400000])).hex()
                   for _ in range(40)]
        with socket.create_connection(("127.0.0.1", source.port)) as quitter:
            quitter.sendall(struct.pack(">i", 4 << 20) + bytes(1 << 20))
        source.produce("orders", written)
        destination.mirror_from(source, "m", "--topics", "orders")
        destination.await_mirrored("m", [len(written)])
        self.assertEqual(destination.stored_batches("orders"), source.stored_batches("orders"))
        self.assertEqual(destination.consume("orders"), written)


if __name__ == "__main__":
    main()
