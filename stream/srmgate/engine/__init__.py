"""`decide` holds every judgement. It does no I/O, reads no clock and draws no random number."""

from srmgate.engine.decide import Outcome, decide
from srmgate.engine.expiry import IDLE_DAYS, may_expire
from srmgate.engine.refusal import refuse

__all__ = ["IDLE_DAYS", "Outcome", "decide", "may_expire", "refuse"]
