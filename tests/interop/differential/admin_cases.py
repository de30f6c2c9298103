"""Topics, configs, elections, ACLs, quotas and users."""

from .peer import error_codes

TOPIC, BROKER, GROUP = 2, 4, 32
SET, DELETE, APPEND, SUBTRACT = range(4)


def case_creating_topics(peer):
    peer.create_topic("taken.name")
    topics = {
        "exists": {"Name": "taken.name"}, "collides": {"Name": "taken_name"}, "empty": {"Name": ""},
        "space": {"Name": "a b"}, "dots": {"Name": ".."}, "long": {"Name": "n" * 250},
        "metadata log": {"Name": "__cluster_metadata"}, "no partitions": {"NumPartitions": 0},
        "too many partitions": {"NumPartitions": 1 << 30}, "no replicas": {"ReplicationFactor": 0},
        "too many replicas": {"ReplicationFactor": 2},
        "unknown config": {"Configs": [{"Name": "odd", "Value": "1"}]},
        "bad config": {"Configs": [{"Name": "segment.bytes", "Value": "1"}]},
        "null config": {"Configs": [{"Name": "retention.ms", "Value": None}]},
        "both ways": {"NumPartitions": 1, "Assignments": [{"BrokerIds": [1]}]},
        "unknown broker": {"Assignments": [{"BrokerIds": [9]}]},
        "broker twice": {"Assignments": [{"BrokerIds": [1, 1]}]},
        "hole": {"Assignments": [{"PartitionIndex": 1, "BrokerIds": [1]}]},
    }
    defaults = {"Name": "fresh", "NumPartitions": -1, "ReplicationFactor": -1}
    for label, fields in topics.items():
        peer.ask(label, "CreateTopics", timeoutMs=30000, Topics=[{**defaults, **fields}])
    peer.ask("twice", "CreateTopics", timeoutMs=30000, Topics=[defaults, defaults])
    peer.ask("validating", "CreateTopics", 4, timeoutMs=30000, validateOnly=True, Topics=[defaults])


def case_describing(peer):
    topic_id = peer.create_topic("described", 3)
    topics = [{"Name": "described"}, {"Name": "absent"}, {"Name": "a b"}]
    for version in peer.versions("Metadata"):
        peer.ask(f"v{version}", "Metadata", version, AllowAutoTopicCreation=False,
                 Topics=topics if version >= 4 else topics[:1],
                 IncludeTopicAuthorizedOperations=True, IncludeClusterAuthorizedOperations=True)
    peer.ask("by id", "Metadata", Topics=[{"Name": None, "TopicId": topic_id},
                                          {"Name": None, "TopicId": bytes(range(16))}])
    peer.ask("no topics", "Metadata", Topics=[])
    peer.ask("creating", "Metadata", Topics=[{"Name": "automatic"}, {"Name": "a b"}])
    peer.ask_in_all_versions("brokers", "DescribeCluster", IncludeClusterAuthorizedOperations=True)
    for endpoint_type in (2, 9):
        peer.ask(f"type {endpoint_type}", "DescribeCluster", EndpointType=endpoint_type)
    peer.ask("some", "DescribeLogDirs", Topics=[{"Topic": "described", "Partitions": [0, 7]}])


def case_adding_partitions(peer):
    peer.create_topic("growing", 2)
    changes = {"fewer": {"Count": 1}, "as many": {"Count": 2}, "unknown": {"Name": "absent"},
               "too few lists": {"Count": 4, "Assignments": [{"BrokerIds": [1]}]},
               "unknown broker": {"Assignments": [{"BrokerIds": [9]}]}, "right": {}}
    for label, fields in changes.items():
        peer.ask(label, "CreatePartitions", TimeoutMs=30000,
                 Topics=[{"Name": "growing", "Count": 3, "Assignments": None, **fields}])


def case_elections_and_reassignments(peer):
    peer.create_topic("placed")
    wanted = [{"Topic": "placed", "Partitions": [0, 5]}, {"Topic": "absent", "Partitions": [0]}]
    for election in (0, 1):
        peer.ask(f"type {election}", "ElectLeaders", ElectionType=election, TimeoutMs=30000,
                 TopicPartitions=wanted)
    moves = {"same": [1], "unknown broker": [9], "twice": [1, 1], "none": [], "cancel": None}
    for label, replicas in moves.items():
        partitions = [{"PartitionIndex": index, "Replicas": replicas} for index in (0, 5)]
        peer.ask(label, "AlterPartitionReassignments",
                 Topics=[{"Name": name, "Partitions": partitions} for name in ("placed", "absent")])
    peer.ask("all", "ListPartitionReassignments", Topics=None)


def alter(peer, label, resource, name, operation, value, **fields):
    return peer.ask(label, "IncrementalAlterConfigs", **fields, Resources=[
        {"ResourceType": resource[0], "ResourceName": resource[1],
         "Configs": [{"Name": name, "ConfigOperation": operation, "Value": value}]}])


def describe_config(peer, label, resource, name, awaited=None):
    """A change reaches a broker a little after its answer, so this can wait for a value."""
    def shows(answer):
        return awaited in (None, *(entry["Value"] for entry in answer["Results"][0]["Configs"]))
    peer.note(f"DescribeConfigs: {label}", peer.until(shows, "DescribeConfigs", Resources=[
        {"ResourceType": resource[0], "ResourceName": resource[1], "ConfigurationKeys": [name]}],
        IncludeSynonyms=True))


def case_configs(peer):
    peer.create_topic("tuned")
    topic = (TOPIC, "tuned")
    refused = {"unknown key": ("odd", SET, "1"), "not a number": ("retention.ms", SET, "x"),
               "out of range": ("segment.bytes", SET, "1"), "null": ("retention.ms", SET, None),
               "not a list": ("retention.ms", APPEND, "1"), "operation": ("retention.ms", 9, "1"),
               "not a choice": ("cleanup.policy", APPEND, "odd")}
    for label, change in refused.items():
        alter(peer, label, topic, *change)
    others = {"unknown topic": (TOPIC, "absent"), "bad name": (TOPIC, "a b"), "type": (9, "x"),
              "other broker": (BROKER, "9"), "no broker id": (BROKER, "x")}
    for label, resource in others.items():
        alter(peer, label, resource, "retention.ms", SET, "1")
        describe_config(peer, label, resource, "retention.ms")
    alter(peer, "validating", topic, "cleanup.policy", SET, "compact", ValidateOnly=True)
    for operation, value, result in ((APPEND, "compact", "delete,compact"),
                                     (SUBTRACT, "delete", "compact"), (DELETE, None, "delete")):
        alter(peer, f"to {result}", topic, "cleanup.policy", operation, value)
        describe_config(peer, result, topic, "cleanup.policy", result)
    peer.ask("replacing", "AlterConfigs", Resources=[
        {"ResourceType": TOPIC, "ResourceName": "tuned",
         "Configs": [{"Name": "segment.ms", "Value": "5000"}]}])
    describe_config(peer, "replaced", topic, "retention.ms", "604800000")
    alter(peer, "read-only", (BROKER, "1"), "log.dirs", SET, "elsewhere")
    for name, value in (("", "2000000"), ("1", "3000000")):
        alter(peer, f"broker {name!r}", (BROKER, name), "message.max.bytes", SET, value)
        describe_config(peer, f"inherited {value}", topic, "max.message.bytes", value)
        describe_config(peer, f"broker {name!r}", (BROKER, name), "message.max.bytes", value)
    for value in ("1", "50000"):
        alter(peer, f"group {value}", (GROUP, "tuned"), "consumer.session.timeout.ms", SET, value)
    describe_config(peer, "group", (GROUP, "tuned"), "consumer.session.timeout.ms", "50000")
    peer.ask("groups", "ListConfigResources", ResourceTypes=[GROUP, BROKER])
    peer.ask("unknown type", "ListConfigResources", ResourceTypes=[9])


def case_acls(peer):
    acl = {"ResourceType": TOPIC, "ResourceName": "pay", "ResourcePatternType": 3,
           "Principal": "User:alice", "Host": "*", "Operation": 3, "PermissionType": 3}
    creations = {"literal": {}, "again": {}, "prefixed": {"ResourcePatternType": 4},
                 "wildcard": {"ResourceName": "*", "PermissionType": 2},
                 "no name": {"ResourceName": ""}, "other cluster": {"ResourceType": 4},
                 "no principal type": {"Principal": "alice"}, "any operation": {"Operation": 1},
                 "unknown type": {"ResourceType": 0}}
    for label, fields in creations.items():
        peer.ask(label, "CreateAcls", Creations=[{**acl, **fields}])
    everything = {"ResourceTypeFilter": 1, "ResourceNameFilter": None, "PatternTypeFilter": 1,
                  "PrincipalFilter": None, "HostFilter": None, "Operation": 1, "PermissionType": 1}
    peer.until(lambda answer: len(answer["Resources"]) == 3, "DescribeAcls", **everything)
    filters = {"all": {}, "name": {"ResourceNameFilter": "pay"}, "denials": {"PermissionType": 2},
               "matching": {"ResourceNameFilter": "payments", "PatternTypeFilter": 2},
               "stranger": {"PrincipalFilter": "User:bob"}, "unknown": {"Operation": 0}}
    for label, fields in filters.items():
        peer.ask(label, "DescribeAcls", **{**everything, **fields})
    for label in ("stranger", "denials", "all"):
        peer.ask(label, "DeleteAcls", Filters=[{**everything, **filters[label]}])


def case_quotas(peer):
    alice = {"EntityType": "user", "EntityName": "alice"}
    rate = {"Key": "producer_byte_rate", "Value": 1e6}
    changes = {"no entity": ([], [rate]), "unknown key": ([alice], [{**rate, "Key": "odd"}]),
               "unknown type": ([{**alice, "EntityType": "odd"}], [rate]),
               "negative": ([alice], [{**rate, "Value": -1}]), "twice": ([alice], [rate, rate]),
               "fraction": ([alice], [{**rate, "Value": 1.5}]), "user": ([alice], [rate]),
               "default client": ([alice, {"EntityType": "client-id", "EntityName": None}], [rate])}
    for label, (entity, operations) in changes.items():
        peer.ask(label, "AlterClientQuotas", Entries=[{"Entity": entity, "Ops": operations}])
    peer.until(lambda answer: len(answer["Entries"]) == 2, "DescribeClientQuotas")
    exact = {"EntityType": "user", "MatchType": 0, "Match": "alice"}
    filters = {"exact": [exact], "twice": [exact, exact], "no name": [{**exact, "Match": None}],
               "default": [{"EntityType": "client-id", "MatchType": 1, "Match": None}],
               "unknown type": [{**exact, "EntityType": "odd"}]}
    for label, components in filters.items():
        for strict in (False, True):
            peer.ask(f"{label}, strict {strict}", "DescribeClientQuotas", Components=components,
                     Strict=strict)


def case_users(peer):
    user = {"Name": "alice", "Mechanism": 1, "Iterations": 4096, "Salt": b"salt",
            "SaltedPassword": bytes(32)}
    changes = {"no name": [{**user, "Name": ""}], "mechanism": [{**user, "Mechanism": 9}],
               "few iterations": [{**user, "Iterations": 1}], "right": [user],
               "many iterations": [{**user, "Iterations": 1 << 20}]}
    for label, upsertions in changes.items():
        peer.ask(label, "AlterUserScramCredentials", Upsertions=upsertions)
    alice = {"Name": "alice"}
    peer.until(lambda answer: error_codes(answer) == {0}, "DescribeUserScramCredentials",
               Users=[alice])
    for label, users in {"all": None, "some": [alice, {"Name": "bob"}],
                         "twice": [alice, alice]}.items():
        peer.ask(label, "DescribeUserScramCredentials", Users=users)
    for mechanism in (2, 1):
        peer.ask(f"deleting {mechanism}", "AlterUserScramCredentials",
                 Deletions=[{**alice, "Mechanism": mechanism}])


def case_deleting_topics(peer):
    by_id = {"Name": None, "TopicId": peer.create_topic("doomed")}
    peer.create_topic("doomed-too")
    by_name = {"Name": "doomed-too"}
    deletions = {"unknown name": [{"Name": "absent"}], "neither": [{"Name": None}],
                 "unknown id": [{**by_id, "TopicId": bytes(range(16))}], "twice": [by_name] * 2,
                 "both": [{**by_id, "Name": "doomed"}], "by id": [by_id], "by name": [by_name]}
    for label, topics in deletions.items():
        peer.ask(label, "DeleteTopics", TimeoutMs=30000, Topics=topics)
    peer.ask("unknown, v5", "DeleteTopics", 5, TimeoutMs=30000, TopicNames=["absent"])
