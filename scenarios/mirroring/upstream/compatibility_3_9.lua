-- Kafka 3.9 has all that a mirror needs, and no mirror APIs.
local compatibility = require "lib.compatibility"

compatibility.run("3.9", { same_topic_id = true, divergence_by = "Fetch" })
