"""Consumer groups of both protocols, and their offsets."""

import struct

RANGE = [{"Name": "range", "Metadata": struct.pack(">hih", 0, 1, 7) + b"classic" + bytes(4)}]


def join(peer, label, group, version=None, **fields):
    return peer.ask(label, "JoinGroup", version, GroupId=group, **{
        "SessionTimeoutMs": 60000, "RebalanceTimeoutMs": 60000, "ProtocolType": "consumer",
        "Protocols": RANGE, **fields})


def commit(peer, label, group, topic, offset=5, version=9, metadata="", partition=0, **fields):
    offsets = [{"PartitionIndex": partition, "CommittedOffset": offset,
                "CommittedMetadata": metadata}]
    topics = [{"Name": topic, "TopicId": fields.pop("topic_id", bytes(range(16))),
               "Partitions": offsets}]
    return peer.ask(label, "OffsetCommit", version, GroupId=group, Topics=topics, **fields)


def committed(peer, label, group, topic, stable=False, **member):
    topics = topic and [{"Name": topic, "PartitionIndexes": [0, 1]}]
    return peer.ask(label, "OffsetFetch", 9, RequireStable=stable,
                    Groups=[{"GroupId": group, "Topics": topics, **member}])


def delete_offsets(peer, label, group, topic):
    peer.ask(label, "OffsetDelete", GroupId=group,
             Topics=[{"Name": topic, "Partitions": [{"PartitionIndex": 0}]}])


def describe(peer, label, group):
    peer.ask_in_all_versions(label, "DescribeGroups", Groups=[group])
    peer.ask(label, "ConsumerGroupDescribe", GroupIds=[group])


def case_finding_coordinators(peer):
    for key_type in (0, 1):
        peer.await_coordinator("found", key_type)
        for version in peer.versions("FindCoordinator")[key_type:]:
            peer.ask(f"type {key_type}, v{version}", "FindCoordinator", version, Key="found",
                     KeyType=key_type, CoordinatorKeys=["found", ""])
    peer.ask("unknown type", "FindCoordinator", KeyType=9, CoordinatorKeys=["found"])


def case_offsets_without_members(peer):
    topic_id = peer.create_topic("offsets", 2)
    peer.await_coordinator("simple")
    committed(peer, "unknown group", "simple", "offsets")
    commit(peer, "generation of an unknown group", "simple", "offsets", GenerationIdOrMemberEpoch=3)
    describe(peer, "unknown group", "simple")
    delete_offsets(peer, "unknown group", "simple", "offsets")
    for version in peer.versions("OffsetCommit"):
        commit(peer, f"v{version}", "simple", "offsets", version, version, "m", topic_id=topic_id)
        commit(peer, f"unknown topic, v{version}", "simple", "absent", version=version)
    topics = [{"Name": "offsets", "PartitionIndexes": [0, 1, 9]},
              {"Name": "absent", "PartitionIndexes": [0]}]
    with_ids = [{**topics[0], "TopicId": topic_id}, {**topics[1], "TopicId": bytes(range(16))}]
    peer.ask_in_all_versions("some", "OffsetFetch", GroupId="simple", Topics=topics,
                             Groups=[{"GroupId": "simple", "Topics": with_ids}])
    commit(peer, "unknown partition", "simple", "offsets", partition=7)
    commit(peer, "long metadata", "simple", "offsets", metadata="m" * 5000)
    commit(peer, "null metadata", "simple", "offsets", -7, metadata=None, partition=1)
    commit(peer, "empty group id", "", "offsets")
    committed(peer, "all", "simple", None)
    describe(peer, "offsets only", "simple")
    delete_offsets(peer, "one", "simple", "offsets")
    delete_offsets(peer, "unknown topic", "simple", "absent")
    committed(peer, "after deleting one", "simple", None)
    peer.ask("some", "DeleteGroups", GroupsNames=["simple", "never"])
    committed(peer, "after deleting the group", "simple", None)


def case_classic_group(peer):
    peer.create_topic("classic")
    peer.await_coordinator("classic")
    refused = {"short session": {"SessionTimeoutMs": 1}, "no protocols": {"Protocols": []},
               "no type": {"ProtocolType": ""}, "unknown member": {"MemberId": "who"}}
    for label, fields in refused.items():
        join(peer, label, "refusing", **fields)
    join(peer, "empty group id", "")
    member = join(peer, "without an id", "classic")["MemberId"]
    join(peer, "with its id", "classic", MemberId=member)
    describe(peer, "before the sync", "classic")
    own = {"GroupId": "classic", "MemberId": member, "GenerationId": 1}
    commit(peer, "before the sync", "classic", "classic", MemberId=member,
           GenerationIdOrMemberEpoch=1)
    peer.ask("wrong protocol", "SyncGroup", **own, ProtocolType="consumer", ProtocolName="other")
    peer.ask_in_all_versions("assigning", "SyncGroup", **own, ProtocolType="consumer",
                             ProtocolName="range",
                             Assignments=[{"MemberId": member, "Assignment": b"mine"}])
    slips = {"right": {}, "old generation": {"GenerationId": 0}, "stranger": {"MemberId": "who"},
             "unknown group": {"GroupId": "never"}, "unknown instance": {"GroupInstanceId": "i"}}
    for label, slip in slips.items():
        peer.ask(label, "Heartbeat", **{**own, **slip})
        peer.ask(label, "SyncGroup", 4, **{**own, **slip})
    for label, (name, generation) in {"right": (member, 1), "old generation": (member, 0),
                                      "stranger": ("who", 1), "outsider": ("", -1)}.items():
        commit(peer, label, "classic", "classic", MemberId=name,
               GenerationIdOrMemberEpoch=generation)
    join(peer, "other protocol", "classic", Protocols=[{"Name": "other"}])
    join(peer, "other type", "classic", ProtocolType="connect")
    describe(peer, "stable", "classic")
    delete_offsets(peer, "subscribed", "classic", "classic")
    peer.ask("in use", "DeleteGroups", GroupsNames=["classic"])
    peer.ask_in_all_versions("stranger", "LeaveGroup", GroupId="classic", MemberId="who",
                             Members=[{"MemberId": "who"}])
    peer.ask("unknown group", "LeaveGroup", GroupId="never", Members=[{"MemberId": "who"}])
    peer.ask("member", "LeaveGroup", GroupId="classic", Members=[{"MemberId": member}])
    describe(peer, "left", "classic")


def case_static_members(peer):
    peer.await_coordinator("static")
    first = join(peer, "first", "static", GroupInstanceId="one")["MemberId"]
    own = {"GroupId": "static", "GroupInstanceId": "one", "GenerationId": 1}
    peer.ask("first", "SyncGroup", 4, **own, MemberId=first,
             Assignments=[{"MemberId": first, "Assignment": b"mine"}])
    join(peer, "restarted, v8", "static", 8, GroupInstanceId="one")
    last = join(peer, "restarted", "static", GroupInstanceId="one")["MemberId"]
    peer.ask("restarted", "SyncGroup", 4, **own, MemberId=last)
    peer.ask("fenced", "Heartbeat", **own, MemberId=first)
    join(peer, "fenced", "static", GroupInstanceId="one", MemberId=first)
    for label, member in {"fenced": first, "by instance": "", "again": ""}.items():
        peer.ask(label, "LeaveGroup", GroupId="static",
                 Members=[{"GroupInstanceId": "one", "MemberId": member}])


def case_consumer_protocol(peer):
    topic_id = peer.create_topic("modern", 2)
    peer.await_coordinator("modern")
    joining = {"GroupId": "modern", "MemberId": "a", "RebalanceTimeoutMs": 60000,
               "SubscribedTopicNames": ["modern"], "TopicPartitions": []}

    def beat(label, **fields):
        return peer.ask(label, "ConsumerGroupHeartbeat",
                        **{"GroupId": "modern", "MemberId": "a", **fields})

    refused = {"no group": {"GroupId": ""}, "no member": {"MemberId": ""},
               "no timeout": {"RebalanceTimeoutMs": -1}, "owning": {"TopicPartitions": None},
               "no topics": {"SubscribedTopicNames": None}, "assignor": {"ServerAssignor": "odd"},
               "bad regex": {"SubscribedTopicRegex": "(", "GroupId": "regex"},
               "unknown group": {"MemberEpoch": 4}, "epoch -3": {"MemberEpoch": -3},
               "static leave": {"MemberEpoch": -2}, "blank instance": {"InstanceId": " "}}
    for label, fields in refused.items():
        beat(label, **{**joining, **fields})
    epoch = beat("joining", **joining)["MemberEpoch"]
    beat("owning both", MemberEpoch=epoch,
         TopicPartitions=[{"TopicId": topic_id, "Partitions": [0, 1]}])
    beat("stranger", MemberId="who", MemberEpoch=epoch)
    beat("newer epoch", MemberEpoch=epoch + 5)
    describe(peer, "one member", "modern")
    for label, claimed in {"right": epoch, "stale": epoch - 1, "newer": epoch + 1}.items():
        commit(peer, label, "modern", "modern", MemberId="a", GenerationIdOrMemberEpoch=claimed)
        committed(peer, label, "modern", "modern", MemberId="a", MemberEpoch=claimed)
    commit(peer, "v8", "modern", "modern", version=8, MemberId="a", GenerationIdOrMemberEpoch=epoch)
    commit(peer, "outsider", "modern", "modern")
    later = beat("second member", **{**joining, "MemberId": "b"})["MemberEpoch"]
    kept = peer.send("ConsumerGroupHeartbeat", GroupId="modern", MemberId="a", MemberEpoch=epoch)
    owned = kept["Assignment"]["TopicPartitions"]
    peer.note("kept while revoking", [kept["MemberEpoch"], len(owned[0]["Partitions"])])
    beat("waiting for the revocation", MemberId="b", MemberEpoch=later)
    beat("revoked", MemberEpoch=epoch, TopicPartitions=owned)
    listed = peer.send("ListGroups", TypesFilter=["consumer"], StatesFilter=["reconciling"])
    peer.note("ListGroups: filtered", listed)
    peer.ask("in use", "DeleteGroups", GroupsNames=["modern"])
    delete_offsets(peer, "subscribed", "modern", "modern")
    beat("leaving", MemberEpoch=-1)
    beat("leaving too", MemberId="b", MemberEpoch=-1)
    describe(peer, "left", "modern")
    peer.ask("empty", "DeleteGroups", GroupsNames=["modern"])
