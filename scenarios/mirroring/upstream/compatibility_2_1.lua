-- Kafka 2.1 has no topic ids, and no diverging epoch in Fetch.
local compatibility = require "lib.compatibility"

compatibility.run("2.1", { same_topic_id = false, divergence_by = "OffsetForLeaderEpoch" })
