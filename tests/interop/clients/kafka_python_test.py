"""kafka-python, which has only the classic group protocol."""

from clients import workloads
from clients.base import ClientTest


class KafkaPythonTest(workloads.Classic, ClientTest):
    library = "kafka_python"
    newest_protocol = "cooperative"

    def depose(self, coordinator):
        """The library drops a transaction's request if its coordinator refuses the connection."""
        coordinator.kill()
        coordinator.start()
