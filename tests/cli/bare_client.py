"""A Kafka client that sends exactly what a test tells it to, in old and simple versions."""
import itertools
import socket
import struct
import time

PATIENCE_SECONDS = 120
PRODUCE, FETCH, OFFSET_COMMIT, OFFSET_FETCH, FIND_COORDINATOR = 0, 1, 8, 9, 10
API_VERSIONS, CREATE_TOPICS, DELETE_TOPICS, DELETE_RECORDS, INIT_PRODUCER_ID = 18, 19, 20, 21, 22
ADD_PARTITIONS, END_TXN, DELETE_GROUPS = 24, 26, 42
# No leader yet, a coordinator that is loading or absent, and a transaction that is still ending.
PASSING_ERRORS = {5, 6, 14, 15, 16, 51}
NO_PRODUCER = (-1, -1)
TIMESTAMPS = itertools.count(int(time.time() * 1000))


def text(value):
    return b"\xff\xff" if value is None else struct.pack(">h", len(value)) + value.encode()


def array(*items):
    return struct.pack(">i", len(items)) + b"".join(items)


def partition_0(topic, fields=b""):
    return array(text(topic) + array(struct.pack(">i", 0) + fields))


def varint(number):
    rest, encoded = (number << 1) ^ (number >> 63), b""
    while rest >= 0x80:
        rest, encoded = rest >> 7, encoded + bytes([rest & 0x7F | 0x80])
    return encoded + bytes([rest])


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def batch_of(values, producer=NO_PRODUCER, sequence=-1, transactional=False, timestamp=None,
             count=None):
    records = b""
    for index, value in enumerate(values):
        record = b"\0\0" + varint(index) + varint(-1) + varint(len(value)) + value.encode() + b"\0"
        records += varint(len(record)) + record
    timestamp, count = timestamp or next(TIMESTAMPS), count or len(values)
    checked = struct.pack(">hiqqqhii", 0x10 if transactional else 0, count - 1, timestamp,
                          timestamp, *producer, sequence, count) + records
    return struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, crc32c(checked)) + checked


class BareClient:
    """One connection, to a cluster of one broker whose topics have one partition."""

    def __init__(self, port, client_id):
        self.client_id = client_id
        self.connection = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.correlation_ids = itertools.count()

    def close(self):
        self.connection.close()

    def send(self, key, version, body=b""):
        header = struct.pack(">hhi", key, version, next(self.correlation_ids))
        message = header + text(self.client_id) + body
        self.connection.sendall(struct.pack(">i", len(message)) + message)

    def ask(self, *request):
        self.send(*request)
        with self.connection.makefile("rb") as stream:
            return stream.read(int.from_bytes(stream.read(4), "big"))[4:]

    def insist(self, error_at, *request, error=0):
        """Repeats the request while the error at that place of its response is a passing one."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            response = self.ask(*request)
            (code,) = struct.unpack_from(">h", response, error_at)
            if code not in PASSING_ERRORS or time.monotonic() > deadline:
                assert code == error, f"API {request[0]} gave the error {code}"
                return response
            time.sleep(0.01)

    @staticmethod
    def produce_request(topic, batch, transaction=None, acks=-1):
        return (PRODUCE, 3, text(transaction) + struct.pack(">hi", acks, 600000)
                + partition_0(topic, struct.pack(">i", len(batch)) + batch))

    def produce(self, topic, batch, error=0, **options):
        self.insist(14 + len(topic), *self.produce_request(topic, batch, **options), error=error)

    def fetch(self, topic, offset, committed=False, session=(0, -1)):
        """Returns the session's id. Without an offset, it is the session's."""
        topics = array() if offset is None else partition_0(
            topic, struct.pack(">qqi", offset, -1, 1 << 20))
        body = struct.pack(">iiiibii", -1, 0, 0, 1 << 20, committed, *session) + topics + array()
        return struct.unpack_from(">i", self.insist(24 + len(topic), FETCH, 7, body), 6)[0]

    def find_coordinator(self, key, key_type):
        self.insist(4, FIND_COORDINATOR, 1, text(key) + bytes([key_type]))

    def resume(self, group, topic):
        self.find_coordinator(group, 0)
        self.insist(-2, OFFSET_FETCH, 2, text(group) + partition_0(topic))

    def commit(self, group, topic, offset):
        self.find_coordinator(group, 0)
        body = text(group) + struct.pack(">i", -1) + text("") + struct.pack(">q", -1)
        self.insist(-2, OFFSET_COMMIT, 2,
                    body + partition_0(topic, struct.pack(">q", offset) + text("")))

    def init_producer(self, transaction=None):
        """Returns the id and the epoch."""
        if transaction:
            self.find_coordinator(transaction, 1)
        body = text(transaction) + struct.pack(">i", 900000)
        return struct.unpack_from(">qh", self.insist(4, INIT_PRODUCER_ID, 0, body), 6)

    def produce_in(self, transaction, producer, topic, values, sequence):
        self.insist(-2, ADD_PARTITIONS, 0,
                    text(transaction) + struct.pack(">qh", *producer) + partition_0(topic))
        self.produce(topic, batch_of(values, producer, sequence, True), transaction=transaction)

    def end(self, transaction, producer, commit):
        self.insist(4, END_TXN, 0, text(transaction) + struct.pack(">qh?", *producer, commit))
