-- A FAILED partition is paused and resumed while it cannot store a state. It goes on retrying.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 1 } }
story.follow(mirror)
local outage = faults.crash(a)
story.await_failure(mirror, "source")

sim.perturb("mirror.store-answer-lost", 1)
local pause = sim.spawn(mirror.pause, mirror)
sim.sleep "1s"
local resume = sim.spawn(mirror.resume, mirror)
sim.sleep "1s"
sim.perturb(false)
resume:join()
pause:join()
mirror:resume() -- changes nothing, but the checkers go by the command that returned last

outage:heal()
story.write(a, "a", 1)
mirror:await_caught_up()
sim.expect_same_log(a, b, "orders")
