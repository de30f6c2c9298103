"""What the agents of the two Python libraries share."""

import json
import sys
import threading
import traceback


def text(data):
    return None if data is None else data.decode()


def data(string):
    return None if string is None else string.encode()


class Member(threading.Thread):
    """A group's member that polls and commits in the background. Subclasses supply the consumer."""

    def __init__(self, code_of):
        super().__init__(daemon=True)
        self.code_of = code_of
        self.lock = threading.Lock()
        self.leaving = False
        self.state = {"owned": [], "revoked": 0, "lost": 0, "values": [], "code": 0}

    def gain(self, partitions):
        with self.lock:
            self.state["owned"] = sorted(self.state["owned"] + [p.partition for p in partitions])

    def give_up(self, how, partitions):
        with self.lock:
            gone = {partition.partition for partition in partitions}
            self.state["owned"] = [index for index in self.state["owned"] if index not in gone]
            self.state[how] += len(gone)

    def observe(self):
        with self.lock:
            return dict(self.state)

    def run(self):
        try:
            while not self.leaving:
                values = self.poll_and_commit()
                with self.lock:
                    self.state["values"] = self.state["values"] + values
        except Exception as exception:
            traceback.print_exc()
            self.state["code"] = self.code_of(exception)

    def leave(self):
        self.leaving = True
        self.join()
        self.consumer.close()


def serve(agent, code_of):
    """Answers each line of input by calling the method of `agent` that it names."""
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = {"result": getattr(agent, request.pop("operation"))(**request)}
        except Exception as exception:
            traceback.print_exc()
            answer = {"error": repr(exception), "code": code_of(exception)}
        print(json.dumps(answer), flush=True)
