"""Conversations that are held with Apache Kafka and with our broker alike."""
