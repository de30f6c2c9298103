-- The leader loses power in the middle of its writes, and cuts the torn tail off.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster()
local recoveries = 0
sim.on("log_recovered", { topic = "orders" }, function() recoveries = recoveries + 1 end)
for _ = 1, 5 do
  local tear = faults.torn_write(a:leader("orders", 0), { duration = "1s" })
  sim.expect(tear:hits() > 0, "files are torn")
  sim.sleep "15s"
  loaded.await_isr(a, 3)
  if recoveries > 0 then break end
end
sim.expect(recoveries > 0, "a torn tail is found")
loaded.expect_no_loss()
