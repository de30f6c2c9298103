"""A mirror beside MirrorMaker 2, both copying from one Apache Kafka broker."""

BENCHMARKS = []
