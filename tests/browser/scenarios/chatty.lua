-- More notes and more appends than a report keeps.
local sim = require "mirrorsim"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
for _ = 1, 3000 do
  sim.note(("word "):rep(400))
end
sim.producer { cluster = a, topic = "orders", rate = 1000, linger = 0 }
sim.sleep "20s"
sim.note "the last word"
sim.expect(false, "enough")
