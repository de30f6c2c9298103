-- A mirror logs in to its source, and goes on after faults there. With a wrong password it cannot
-- be created, and is told why.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local secured = require "lib.secured"

local a = secured.cluster("A", "PLAIN", { config = { ["connections.max.reauth.ms"] = "5s" } })
local b = secured.cluster("B", "PLAIN", { brokers = 2 })
a:create_topic("orders", { partitions = 2 })
a:create_user("mirror", "mirror-secret")
a:commit("billing", "orders", 0, 0)
local producer = sim.producer { cluster = a, topic = "orders", rate = 10 }

local wrong = 'ScramLoginModule required username="mirror" password="a-guess";'
local is_created, why = pcall(b.create_mirror, b, "guessing", {
  source = a, user = "mirror", config = { ["sasl.jaas.config"] = wrong },
})
sim.expect(not is_created and tostring(why):find "invalid credentials", tostring(why))

local logins = secured.count "authenticated"
local mirror = b:create_mirror("a-to-b", { source = a, user = "mirror" })
mirror:start { topics = "orders" }
mirror:await_caught_up()
faults.crash(a:leader("orders", 0), { duration = "12s" })
sim.sleep "15s"
producer:stop()
mirror:await_caught_up()
sim.expect_same_log(a, b, "orders")
sim.await("the group's offset", function() return b:committed("billing", "orders", 0) end, "2m")
sim.expect(logins.USERS > 5, "the mirror logged in again and again")
