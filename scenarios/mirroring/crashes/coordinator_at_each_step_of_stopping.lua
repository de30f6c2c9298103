-- The broker that keeps the state goes down at each step of a stop in turn, and each completes.
local crashes = require "lib.crashes"

crashes.while_stopping "coordinator"
