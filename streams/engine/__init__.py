"""Events and patient states in, new states and output records out. No Kafka, no Faust and no wall clock."""
