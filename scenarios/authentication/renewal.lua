-- Renewing a login costs no connection and no record, even with requests always in flight. A user
-- who is deleted is served until its login runs out, and no longer.
local sim = require "mirrorsim"
local secured = require "lib.secured"

local a = secured.cluster("A", "PLAIN", { config = { ["connections.max.reauth.ms"] = "4s" } })
local far = sim.cluster("Far", { brokers = 1 })
sim.link(a, far, { latency = "60ms" })
a:create_topic("orders", { partitions = 1 })
a:create_user("alice", "alice-secret")
sim.producer { cluster = a, topic = "orders", rate = 30, user = "alice", at = far }
sim.await("a first record", function() return sim.measures().acked > 0 end, "20s")

sim.phase "Logins are renewed"
local logins, failures = secured.count "authenticated", secured.count "authentication_failed"
local acked_before = sim.measures().acked
sim.sleep "20s"
sim.expect(logins.USERS >= 4, "the producer renewed its login")
sim.expect(logins.PLAINTEXT >= 8 and logins.CONTROLLER >= 8, "so did the nodes")
sim.expect_equal(failures, { PLAINTEXT = 0, CONTROLLER = 0, USERS = 0 }, "failed logins")
sim.expect(sim.measures().acked - acked_before > 550, "the producer kept its pace")

sim.phase "The user is deleted"
a:delete_user "alice"
sim.await("a refused renewal", function() return failures.USERS > 0 end, "5s")
sim.sleep "4s"
local log_end = a:offsets("orders", 0).log_end
sim.sleep "5s"
sim.expect_equal(a:offsets("orders", 0).log_end, log_end, "the log's end")

sim.phase "She comes back with another password"
a:create_user("alice", "another-secret")
sim.await("her records", function() return a:offsets("orders", 0).log_end > log_end end, "30s")
