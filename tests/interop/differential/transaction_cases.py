"""Transactions, in the older flow and in version 2 (KIP-890)."""

from .batches import TRANSACTIONAL, batch
from .data_cases import fetch, list_offsets, produce
from .group_cases import committed


class Producer:
    """Each call takes fields that override the right ones."""

    def __init__(self, peer, name):
        self.peer = peer
        self.name = name
        self.identity = {"TransactionalId": name}
        peer.create_topic(name, 2)
        peer.await_coordinator(name, 1)
        peer.await_coordinator(name)

    def adopt(self, response):
        if response["ErrorCode"] == 0 and "ProducerEpoch" in response:
            self.identity.update(ProducerId=response["ProducerId"],
                                 ProducerEpoch=response["ProducerEpoch"])

    def init(self, label, version=None, **fields):
        self.adopt(self.peer.ask(label, "InitProducerId", version, **{
            "TransactionalId": self.name, "TransactionTimeoutMs": 600000, **fields}))

    def add(self, label, partitions=(0,), version=3, **fields):
        identity = {f"V3AndBelow{key}": value for key, value in {**self.identity, **fields}.items()}
        self.peer.ask(label, "AddPartitionsToTxn", version, **identity,
                      V3AndBelowTopics=[{"Name": self.name, "Partitions": partitions}])

    def write(self, label, sequence, version, partition=0, **fields):
        identity = {**self.identity, **fields}
        records = batch(2, attributes=TRANSACTIONAL, sequence=sequence,
                        producer=(identity["ProducerId"], identity["ProducerEpoch"]))
        produce(self.peer, label, self.name, records, version, partition,
                TransactionalId=identity["TransactionalId"])

    def commit_offset(self, label, offset, version, **fields):
        self.peer.ask(label, "TxnOffsetCommit", version, **{**self.identity, **fields},
                      GroupId=self.name,
                      Topics=[{"Name": self.name, "Partitions": [{"CommittedOffset": offset}]}])

    def end(self, label, commit, version, **fields):
        self.adopt(self.peer.ask(label, "EndTxn", version, **{**self.identity, **fields},
                                 Committed=commit))

    def look(self, label):
        """Notes all that can be seen of the transaction, once its markers are written."""
        described = self.peer.until(
            lambda answer: "Prepare" not in answer["TransactionStates"][0]["TransactionState"],
            "DescribeTransactions", TransactionalIds=[self.name])
        described["TransactionStates"][0]["Topics"].sort(key=repr)
        self.peer.note(f"DescribeTransactions: {label}", described)
        for isolation in (0, 1):
            fetch(self.peer, f"{label}, isolation {isolation}", self.name, 0,
                  IsolationLevel=isolation)
            list_offsets(self.peer, f"{label}, isolation {isolation}", self.name, -1,
                         isolation=isolation)
            committed(self.peer, f"{label}, stable {isolation}", self.name, self.name, isolation)
        self.peer.ask(label, "DescribeProducers",
                      Topics=[{"Name": self.name, "PartitionIndexes": [0]}])


def case_initialising(peer):
    producer = Producer(peer, "init")
    producer.init("empty id", TransactionalId="")
    producer.init("no timeout", TransactionTimeoutMs=0)
    producer.init("long timeout", TransactionTimeoutMs=1 << 30)
    producer.init("half an identity", ProducerEpoch=3)
    for version in peer.versions("InitProducerId"):
        producer.init(f"v{version}", version)
    before = dict(producer.identity)
    producer.init("bump", **before)
    producer.init("bump repeated", **before)
    for version in (3, 4):
        producer.init(f"old epoch, v{version}", version, **{**before, "ProducerEpoch": 0})
    producer.init("other producer", **{**before, "ProducerId": 999999})
    peer.ask("unknown", "DescribeTransactions", TransactionalIds=["never", ""])
    peer.ask("filtered", "ListTransactions", StateFilters=["Empty", "Odd"],
             ProducerIdFilters=[before["ProducerId"]])
    peer.ask("pattern", "ListTransactions", TransactionalIdPattern="in.t")
    peer.ask("bad pattern", "ListTransactions", TransactionalIdPattern="(")


def case_older_flow(peer):
    producer = Producer(peer, "older")
    producer.init("first")
    producer.init("second")
    producer.end("nothing begun", True, 4)
    for version in (10, 11):
        producer.write(f"not added, v{version}", 0, version)
    producer.add("unknown partition", (0, 7))
    producer.add("unknown id", TransactionalId="never")
    producer.add("other producer", ProducerId=999999)
    for version in (1, 2):
        producer.add(f"old epoch, v{version}", version=version, ProducerEpoch=0)
        producer.end(f"old epoch, v{version}", True, version, ProducerEpoch=0)
    producer.add("right")
    producer.write("first", 0, 11)
    producer.write("old epoch", 2, 11, ProducerEpoch=0)
    for version in (3, 4):
        producer.commit_offset(f"not added, v{version}", 1, version)
    peer.ask_in_all_versions("right", "AddOffsetsToTxn", **producer.identity, GroupId="older")
    producer.commit_offset("unknown member", 1, 4, MemberId="who", GenerationId=3)
    producer.commit_offset("right", 2, 4)
    producer.look("open")
    producer.end("commit", True, 4)
    producer.look("committed")
    producer.end("commit repeated", True, 4)
    producer.end("abort after the commit", False, 4)
    producer.write("late", 2, 11)
    producer.add("again")
    producer.write("to be aborted", 2, 11)
    producer.end("abort", False, 4)
    producer.look("aborted")
    producer.add("to be fenced")
    producer.write("to be fenced", 4, 11)
    zombie = dict(producer.identity)
    producer.init("fencing")
    producer.write("zombie", 6, 11, **zombie)
    producer.end("zombie", True, 4, **zombie)
    producer.look("fenced")


def case_version_2(peer):
    producer = Producer(peer, "newer")
    producer.init("first")
    producer.end("commit of nothing", True, 5)
    producer.end("abort of nothing", False, 5)
    producer.write("late first sequence", 4, 12, partition=1)
    producer.write("first", 0, 12)
    producer.write("unknown id", 2, 12, partition=1, TransactionalId="never")
    producer.commit_offset("first", 2, 5)
    producer.look("open")
    before = dict(producer.identity)
    producer.end("commit", True, 5)
    producer.look("committed")
    producer.end("commit repeated", True, 5, **before)
    producer.end("abort after the commit", False, 5, **before)
    producer.write("late", 2, 12, **before)
    producer.commit_offset("late", 3, 5, **before)
    producer.write("to be aborted", 0, 12)
    producer.commit_offset("to be aborted", 4, 5)
    producer.end("late commit", True, 5, **before)
    producer.end("abort", False, 5)
    producer.look("aborted")
    producer.write("to be fenced", 0, 12)
    zombie = dict(producer.identity)
    producer.init("fencing")
    producer.end("zombie", True, 5, **zombie)
    producer.look("fenced")
