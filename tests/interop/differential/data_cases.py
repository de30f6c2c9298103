"""Producing, fetching and looking up offsets."""

import struct

from .batches import BASE_TIMESTAMP, CONTROL, GZIP, LOG_APPEND_TIME, TRANSACTIONAL, batch

UNKNOWN_ID = bytes(range(16))


def produce(peer, label, topic, records, version=12, partition=0, **fields):
    data = [{"Name": topic, "TopicId": fields.pop("topic_id", UNKNOWN_ID),
             "PartitionData": [{"Index": partition, "Records": records}]}]
    return peer.ask(label, "Produce", version, TopicData=data,
                    **{"Acks": -1, "TimeoutMs": 30000, **fields})


def fetch_request(topic, offset, topic_id=UNKNOWN_ID, partition=None, **fields):
    position = {"FetchOffset": offset, "PartitionMaxBytes": 1 << 20, **(partition or {})}
    return {"MaxWaitMs": 0, "Topics": [{"Topic": topic, "TopicId": topic_id,
                                        "Partitions": [position]}], **fields}


def fetch(peer, label, topic, offset, version=12, **options):
    return peer.ask(label, "Fetch", version, **fetch_request(topic, offset, **options))


def offsets_request(topic, timestamp, isolation=0, **partition):
    return {"ReplicaId": -1, "IsolationLevel": isolation, "TimeoutMs": 30000,
            "Topics": [{"Name": topic, "Partitions": [{"Timestamp": timestamp, **partition}]}]}


def list_offsets(peer, label, topic, timestamp, version=None, **options):
    return peer.ask(label, "ListOffsets", version, **offsets_request(topic, timestamp, **options))


def case_every_version_of_the_data_path(peer):
    topic_id = peer.create_topic("versions")
    peer.ask_in_all_versions("empty", "Fetch", **fetch_request("versions", 0, topic_id))
    for version in peer.versions("Produce"):
        produce(peer, f"v{version}", "versions", batch(2), version, topic_id=topic_id)
        produce(peer, f"unknown topic, v{version}", "absent", batch(), version)
    peer.ask_in_all_versions("middle", "Fetch", **fetch_request("versions", 17, topic_id))
    peer.ask_in_all_versions("past the end", "Fetch", **fetch_request("versions", 99, topic_id))
    peer.ask_in_all_versions("unknown topic", "Fetch", **fetch_request("absent", 0))
    for timestamp in range(-7, 1):
        peer.ask_in_all_versions(f"time {timestamp}", "ListOffsets",
                                 **offsets_request("versions", timestamp))


def case_bad_produces(peer):
    peer.create_topic("bad", max_message_bytes=1000)
    damaged = {
        "wrong CRC": batch(crc=1), "cut short": batch(3)[:-4], "only a prefix": batch()[:20],
        "no bytes": b"", "two batches": batch() + batch(), "no records": batch(0),
        "too few records": batch(2, record_count=3, last_delta=2),
        "too many records": batch(3, record_count=2, last_delta=1),
        "wrong last delta": batch(2, last_delta=5), "base offset": batch(base_offset=5),
        "format 1": batch(magic=1), "format 3": batch(magic=3), "marker": batch(attributes=CONTROL),
        "unknown codec": batch(attributes=6), "bad gzip": batch(attributes=GZIP, records=b"junk"),
        "too large": batch(value=bytes(2000)), "no sequence": batch(producer=(5, 0)),
        "append time": batch(attributes=LOG_APPEND_TIME), "future": batch(timestamp=1 << 50),
        "transactional without an id": batch(attributes=TRANSACTIONAL, producer=(5, 0), sequence=0),
    }
    for label, records in damaged.items():
        produce(peer, label, "bad", records)
    produce(peer, "zstd before v7", "bad", batch(attributes=4), version=6)
    produce(peer, "acks 2", "bad", batch(), Acks=2)
    produce(peer, "unknown partition", "bad", batch(), partition=1)
    produce(peer, "negative partition", "bad", batch(), partition=-1)
    peer.await_coordinator("any")
    produce(peer, "internal topic", "__consumer_offsets", batch())
    produce(peer, "after all those", "bad", batch())


def case_topic_configs_on_produce(peer):
    peer.create_topic("compacted", cleanup_policy="compact")
    produce(peer, "no key", "compacted", batch(key=None))
    produce(peer, "tombstone", "compacted", batch(value=None))
    peer.create_topic("stamped", message_timestamp_type="LogAppendTime")
    peer.create_topic("recoded", compression_type="zstd")
    peer.create_topic("plain", compression_type="uncompressed")
    peer.create_topic("recent", message_timestamp_before_max_ms=60000)
    peer.create_topic("demanding", min_insync_replicas=2)
    for topic in ("stamped", "recoded", "plain", "recent", "demanding"):
        produce(peer, topic, topic, batch(3, attributes=GZIP))
        fetch(peer, topic, topic, 0)
    fetch(peer, "zstd before v10", "recoded", 0, version=9)


def case_idempotence(peer):
    peer.create_topic("idempotent")
    for version in peer.versions("InitProducerId"):
        granted = peer.ask(f"v{version}", "InitProducerId", version, TransactionalId=None)
    steps = {"first": (0, 0), "next": (0, 2), "repeat": (0, 2), "older repeat": (0, 0),
             "gap": (0, 9), "overlap": (0, 3), "new epoch, late sequence": (1, 4),
             "new epoch": (1, 0), "old epoch": (0, 4),
             **{f"more {sequence}": (1, sequence) for sequence in range(2, 14, 2)},
             "forgotten repeat": (1, 0)}
    for label, (epoch, sequence) in steps.items():
        produce(peer, label, "idempotent",
                batch(2, producer=(granted["ProducerId"], epoch), sequence=sequence))
    produce(peer, "unknown producer", "idempotent", batch(producer=(999999, 0), sequence=7))
    peer.ask("two producers", "DescribeProducers", Topics=[
        {"Name": "idempotent", "PartitionIndexes": [0, 1]},
        {"Name": "absent", "PartitionIndexes": [0]}])


def case_fetch_limits_and_epochs(peer):
    peer.create_topic("limits")
    for index in range(3):
        produce(peer, f"batch {index}", "limits", batch(3))
    positions = {"one byte": {"PartitionMaxBytes": 1}, "two batches": {"PartitionMaxBytes": 200},
                 "unknown partition": {"Partition": 4}, "newer epoch": {"CurrentLeaderEpoch": 99},
                 "right epoch": {"CurrentLeaderEpoch": 0}, "known history": {"LastFetchedEpoch": 0}}
    for label, partition in positions.items():
        fetch(peer, label, "limits", 1, partition=partition)
    fetch(peer, "diverged", "limits", 20, partition={"LastFetchedEpoch": 0})
    fetch(peer, "unknown history", "limits", 2, partition={"LastFetchedEpoch": 7})
    fetch(peer, "negative offset", "limits", -1)
    fetch(peer, "at the end", "limits", 9, MinBytes=1, MaxWaitMs=10)
    fetch(peer, "small response", "limits", 0, MaxBytes=1)
    fetch(peer, "unknown replica", "limits", 0, ReplicaId=9)
    for epoch, current in ((0, -1), (-1, -1), (7, -1), (0, 7)):
        wanted = [{"Partition": 0, "LeaderEpoch": epoch, "CurrentLeaderEpoch": current}]
        peer.ask_in_all_versions(f"{epoch} in {current}", "OffsetForLeaderEpoch", Topics=[
            {"Topic": "limits", "Partitions": wanted}, {"Topic": "absent", "Partitions": wanted}])


def case_fetch_sessions(peer):
    peer.create_topic("sessions")
    session = fetch(peer, "opening", "sessions", 0, SessionEpoch=0)["SessionId"]
    peer.ask("nothing new", "Fetch", 12, SessionId=session, SessionEpoch=1)
    produce(peer, "news", "sessions", batch())
    peer.ask("news", "Fetch", 12, SessionId=session, SessionEpoch=2)
    peer.ask("wrong epoch", "Fetch", 12, SessionId=session, SessionEpoch=2)
    peer.ask("unknown", "Fetch", 12, SessionId=session ^ 1, SessionEpoch=3)
    peer.ask("forgetting", "Fetch", 12, SessionId=session, SessionEpoch=3,
             ForgottenTopicsData=[{"Topic": "sessions", "Partitions": [0]}])
    peer.ask("closed by forgetting", "Fetch", 12, SessionId=session, SessionEpoch=4)


def case_timestamps_and_deleting_records(peer):
    peer.create_topic("times")
    for timestamp in (-1, -2, -3, 0):
        list_offsets(peer, f"{timestamp} when empty", "times", timestamp)
    for delta in (100, 300, 200):
        produce(peer, f"at {delta}", "times",
                batch(3, attributes=GZIP, timestamp=BASE_TIMESTAMP + delta, max_timestamp=-1))
    for delta in (0, 101, 150, 302, 303):
        list_offsets(peer, f"at {delta}", "times", BASE_TIMESTAMP + delta)
    list_offsets(peer, "greatest", "times", -3)
    list_offsets(peer, "unknown topic", "absent", -1)
    list_offsets(peer, "newer epoch", "times", -1, CurrentLeaderEpoch=99)
    peer.ask("twice", "ListOffsets", ReplicaId=-1,
             Topics=[{"Name": "times", "Partitions": [{"Timestamp": -1}, {"Timestamp": -2}]}])
    for offset in (4, 2, 99, -5, -1):
        wanted = [{"PartitionIndex": 0, "Offset": offset}, {"PartitionIndex": 3, "Offset": 0}]
        peer.ask(f"before {offset}", "DeleteRecords", TimeoutMs=30000,
                 Topics=[{"Name": "times", "Partitions": wanted}])
        for timestamp in (-2, 0):
            list_offsets(peer, f"{timestamp} after deleting {offset}", "times", timestamp)
        for position in (3, 4):
            fetch(peer, f"{position} after deleting {offset}", "times", position)
    peer.create_topic("kept", cleanup_policy="compact")
    peer.ask("compacted", "DeleteRecords", Topics=[{"Name": "kept", "Partitions": [{"Offset": 0}]}])


def case_framing(peer):
    too_new = peer.exchange(peer.frame("ApiVersions", 99, {}))
    peer.note("ApiVersions: too new", too_new)
    peer.ask("bad software name", "ApiVersions", ClientSoftwareName="a b",
             ClientSoftwareVersion="1")
    for api, version in (("Metadata", 99), ("Produce", 2), ("Fetch", 3)):
        peer.note(f"{api}: v{version}", peer.exchange(peer.frame(api, version, {})))
    peer.note("unknown API", peer.exchange(struct.pack(">ihhih", 10, 9999, 0, 7, 0)))
    peer.note("negative size", peer.exchange(struct.pack(">i", -5)))
    peer.note("body cut short", peer.exchange(struct.pack(">ihhih", 10, 3, 1, 7, 0)))
    peer.ask("no SASL here", "SaslHandshake", Mechanism="PLAIN")
    peer.ask("no SASL here", "SaslAuthenticate")
