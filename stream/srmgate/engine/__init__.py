"""`decide` holds every judgement. It does no I/O, reads no clock and draws no random number."""

from srmgate.engine.decide import Outcome, decide
from srmgate.engine.refusal import refuse

__all__ = ["Outcome", "decide", "refuse"]
