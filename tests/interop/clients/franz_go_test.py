"""franz-go, which uses the highest version of each API that the broker offers."""

from clients import workloads
from clients.base import ClientTest


class FranzGoTest(workloads.Classic, workloads.ConsumerGroups, ClientTest):
    library = "franz_go"
    uses_kip_890 = True
