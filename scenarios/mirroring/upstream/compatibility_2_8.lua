-- Kafka 2.8 has topic ids in Metadata, but Fetch still goes by name.
local compatibility = require "lib.compatibility"

compatibility.run("2.8", { same_topic_id = true, divergence_by = "Fetch" })
