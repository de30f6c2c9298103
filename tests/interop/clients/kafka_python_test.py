"""kafka-python, which has only the classic group protocol."""

from clients import workloads
from clients.base import ClientTest


class KafkaPythonTest(workloads.Classic, ClientTest):
    library = "kafka_python"
    newest_protocol = "cooperative"
