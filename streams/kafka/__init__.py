"""Kafka plumbing: topics, clients, the local broker, and what Faust needs in order to lose nothing."""
