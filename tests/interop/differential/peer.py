"""One broker's side of a conversation, and the transcript of its answers."""

import socket
import struct

from harness import PATIENCE_SECONDS, wait_for

from .batches import outline
from .spec_codec import NO_UUID, Codec

CLOSED = "the connection was closed"
# COORDINATOR_LOAD_IN_PROGRESS, COORDINATOR_NOT_AVAILABLE, NOT_COORDINATOR, CONCURRENT_TRANSACTIONS
PASSING_ERRORS = {14, 15, 16, 51}

# Fields for people, and those that tell of the machine.
IGNORED = {"ErrorMessage", "BatchIndexErrorMessage", "RecordErrors", "Documentation", "Port",
           "LogDir", "TotalBytes", "UsableBytes", "LastTimestamp", "TransactionStartTimeMs"}
# Fields whose values a broker chooses. Only whether it chose one is compared.
CHOSEN = {"TopicId", "ProducerId", "MemberId", "Leader", "ClusterId", "SessionId",
          "LogAppendTimeMs"}


def comparable(value, name=""):
    """The response without what may differ. Lists are sorted: no client relies on their order."""
    if isinstance(value, dict):
        return {key: comparable(item, key) for key, item in value.items() if key not in IGNORED}
    if isinstance(value, list):
        return sorted((comparable(item) for item in value), key=repr)
    if name == "Records" and value is not None:
        return outline(value)
    if name in CHOSEN:
        unset = (None, "", NO_UUID, 0 if name == "SessionId" else -1)
        return value if value in unset else "chosen"
    return value


def error_codes(value):
    if isinstance(value, list):
        return {code for item in value for code in error_codes(item)}
    if not isinstance(value, dict):
        return set()
    own = {item for key, item in value.items() if key.endswith("ErrorCode")}
    return own | error_codes(list(value.values()))


class Peer:
    def __init__(self, specs, port):
        self.specs = specs
        self.port = port
        self.transcript = {}

    def versions(self, api):
        spec = self.specs[f"{api}Request"]
        low, _, high = spec["validVersions"].partition("-")
        return range(int(low), int(high or low) + 1 - spec.get("latestVersionUnstable", False))

    def frame(self, api, version, fields):
        spec = self.specs[f"{api}Request"]
        codec = Codec(spec, version)
        header = struct.pack(">hhih4s", spec["apiKey"], version, 7, 4, b"diff")
        content = header + (b"\0" if codec.flexible else b"") + codec.encode(fields)
        return struct.pack(">i", len(content)) + content

    def exchange(self, frames):
        """Sends bytes on a new connection. Gives the first answer, after its correlation id."""
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS) as connection:
            connection.sendall(frames)
            with connection.makefile("rb") as stream:
                try:
                    size = stream.read(4)
                except ConnectionResetError:
                    return None
                return stream.read(struct.unpack(">i", size)[0])[4:] if size else None

    def send(self, api, version=None, **fields):
        """Sends a request, by default in its newest version. Nothing goes into the transcript."""
        version = self.versions(api)[-1] if version is None else version
        answer = self.exchange(self.frame(api, version, fields))
        if answer is None:
            return CLOSED
        codec = Codec(self.specs[f"{api}Response"], version)
        return codec.decode(answer[1:] if codec.flexible and api != "ApiVersions" else answer)

    def until(self, condition, api, version=None, **fields):
        """Repeats a request until its response meets the condition."""
        def probe():
            response = self.send(api, version, **fields)
            return condition(response) and [response]
        return wait_for(f"an answer to {api} {fields}", probe)[0]

    def note(self, label, value):
        assert label not in self.transcript, f"two answers are labelled {label!r}"
        self.transcript[label] = comparable(value)
        return value

    def ask(self, label, api, version=None, **fields):
        """Notes the first response without an error that passes by itself."""
        response = self.until(lambda answer: not error_codes(answer) & PASSING_ERRORS, api,
                              version, **fields)
        return self.note(f"{api}: {label}", response)

    def ask_in_all_versions(self, label, api, **fields):
        for version in self.versions(api):
            self.ask(f"{label}, v{version}", api, version, **fields)

    def create_topic(self, name, partitions=1, **configs):
        """Underscores in `configs` stand for dots. Gives the topic's id once it takes writes."""
        entries = [{"Name": key.replace("_", "."), "Value": str(value)}
                   for key, value in {"retention_ms": -1, **configs}.items()]
        created = self.send("CreateTopics", timeoutMs=30000, Topics=[
            {"Name": name, "NumPartitions": partitions, "ReplicationFactor": 1,
             "Configs": entries}])
        assert error_codes(created) == {0}, created
        self.await_partitions(name, partitions)
        return created["Topics"][0]["TopicId"]

    def await_partitions(self, name, count):
        ends = [{"PartitionIndex": index, "Timestamp": -1} for index in range(count)]
        self.until(lambda answer: error_codes(answer) == {0}, "ListOffsets", ReplicaId=-1,
                   Topics=[{"Name": name, "Partitions": ends}])

    def await_coordinator(self, key, key_type=0):
        self.until(lambda answer: error_codes(answer) == {0}, "FindCoordinator", KeyType=key_type,
                   CoordinatorKeys=[key])
