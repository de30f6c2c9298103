"""librdkafka, through confluent-kafka. Its transactions use the flow from before KIP-890."""

from confluent_kafka import KafkaError

from clients import workloads
from clients.base import ClientTest


class LibrdkafkaTest(workloads.Classic, workloads.ConsumerGroups, ClientTest):
    library = "librdkafka"
    own_codes = {workloads.OFFSET_OUT_OF_RANGE: KafkaError._AUTO_OFFSET_RESET,
                 workloads.PRODUCER_FENCED: KafkaError._FENCED}
