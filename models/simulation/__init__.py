"""A simulated hospital group whose falls come from a known hazard.

Every rate and ratio in this package is a declared parameter of the simulator, not a claim about patients.
"""

from models.simulation.demo import demo_stays
from models.simulation.history import Summary, write_history
from models.simulation.hospital import simulate
from models.simulation.messages import Format, feed, patient_key
from models.simulation.stay import Stay

__all__ = ["Format", "Stay", "Summary", "demo_stays", "feed", "patient_key", "simulate", "write_history"]
