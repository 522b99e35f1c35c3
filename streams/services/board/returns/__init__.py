"""A falls lead's returns: a line for each fall, and rates by unit type. The board and the command line share them."""
