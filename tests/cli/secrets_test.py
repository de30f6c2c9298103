"""No password or SCRAM key shows in anything that a run prints or writes."""
import unittest

from harness import CommandTest

# The password is put together at run time, since a replay file has to hold the scenario's text.
SCENARIO = """
local password = "hunter" .. 2
local module = 'PlainLoginModule required username="node" password="%s" user_node="%s";'
local function cluster(name)
  return sim.cluster(name, { brokers = 1, config = {
    ["listener.security.protocol.map"] = "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
    ["sasl.enabled.mechanisms"] = "PLAIN",
    ["sasl.jaas.config"] = module:format(password, password),
    ["sasl.scram.initial.users"] = "SCRAM-SHA-512=[name=first,password=" .. password .. "]",
  } })
end
local a, b = cluster "A", cluster "B"
a:create_topic("orders")
a:create_user("mirror", password)
a:as("mirror"):produce("orders", 0, { { value = "plain to see" } })
local mirror = b:create_mirror("a-to-b", { source = a, user = "mirror" })
mirror:start { topics = "orders" }
mirror:await_caught_up()
for _, login in ipairs { password, 'ScramLoginModule required username=x password=' .. password,
                         'ScramLoginModule required username=x password=' .. password .. ';' } do
  local options = { source = a, user = "mirror", config = { ["sasl.jaas.config"] = login } }
  print(pcall(b.create_mirror, b, "refused", options))
end
sim.expect(false, "a failure, so that its report is written too")
"""


class SecretsTest(CommandTest):
    def test_no_output_holds_a_secret(self):
        ran = self.mirrorsim("run", self.scenario(SCENARIO), "--trace-level", "messages",
                             "--out", "run", status=1)
        self.assertIn("a failure, so that", ran.stdout)
        for hidden in ("auth_bytes=", "salted_password=", 'name="sasl.jaas.config" value='):
            self.assertIn(hidden, ran.stderr)
            self.assertEqual(ran.stderr.count(hidden), ran.stderr.count(hidden + "[hidden]"))
        self.mirrorsim("chaos", "scenario.lua", "--seeds", "1..1", "--out", "sweep", status=1)
        outputs = {path.relative_to(self.folder): path.read_text(errors="replace")
                   for path in self.folder.rglob("*") if path.is_file()}
        self.assertIn("report.html", [path.name for path in outputs])
        outputs.update(stdout=ran.stdout, stderr=ran.stderr)
        self.assertEqual([name for name, text in outputs.items() if "hunter2" in text], [])


if __name__ == "__main__":
    unittest.main()
