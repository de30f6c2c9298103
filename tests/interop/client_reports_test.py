"""Symptoms that real clients have met with other Kafka-compatible brokers."""

import socket
import struct

from harness import PATIENCE_SECONDS, InteropTest, codecs_of, main, records

HEADER_BYTES = 61


def ask(broker, api, version, body):
    request = struct.pack(">hhih", api, version, 0, 0) + body
    with socket.create_connection(("127.0.0.1", broker.port), PATIENCE_SECONDS) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as stream:
            return stream.read(struct.unpack(">i", stream.read(4))[0])[4:]


def fetch(broker, topic, partition, offset):
    """The error code and the length of the record set, by Fetch v4."""
    name = struct.pack(">h", len(topic)) + topic.encode()
    response = ask(broker, 1, 4, struct.pack(">iiiibi", -1, 0, 0, 1000, 0, 1) + name
                   + struct.pack(">iiqi", 1, partition, offset, 1000))
    error_code, _, _, _, size = struct.unpack_from(">hqqii", response, 16 + len(name))
    return error_code, size


class ClientReportsTest(InteropTest):
    def test_librdkafka_does_not_silently_turn_compression_off(self):
        """It does unless Produce is advertised from version 0."""
        broker = self.broker("a").start()
        response = ask(broker, 18, 0, b"")
        oldest = {key: low for key, low, _ in struct.iter_unpack(">hhh", response[6:])}
        self.assertEqual(oldest[0], 0)
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            broker.produce(codec, records("x" * 500, 20), "-z", codec)
            self.assertEqual(set(codecs_of(broker.stored_batches(codec))), {codec})

    def test_an_empty_record_set_is_not_null_which_librdkafka_cannot_parse(self):
        broker = self.broker("a").start()
        broker.produce("orders", ["only"])
        self.assertEqual(fetch(broker, "orders", 0, 1), (0, 0))
        self.assertEqual(fetch(broker, "orders", 0, 9), (1, 0))
        self.assertEqual(fetch(broker, "orders", 5, 0), (3, 0))

    def test_recompressed_batches_have_framings_that_kafka_python_and_java_read(self):
        """Snappy's version fields are big-endian, and lz4's blocks are independent."""
        framings = {"snappy": b"\x82SNAPPY\0\0\0\0\1\0\0\0\1", "lz4": b"\x04\x22\x4d\x18\x60"}
        written = records("x" * 500, 300)
        for codec, framing in framings.items():
            broker = self.broker(codec, {"compression.type": codec}).start()
            broker.produce("orders", written, "-z", "gzip")
            self.assertEqual({batch[HEADER_BYTES:][:len(framing)]
                              for batch in broker.stored_batches("orders")}, {framing})
            self.assertEqual(broker.consume("orders"), written)


if __name__ == "__main__":
    main()
