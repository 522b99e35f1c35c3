"""What runs: the engine, the Kafka services and the command line."""
