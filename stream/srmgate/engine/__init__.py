"""`decide` and `obey` hold every judgement. They do no I/O, read no clock and draw no lots."""

from srmgate.engine.commands import Obeyed, obey
from srmgate.engine.decide import Outcome, decide
from srmgate.engine.expiry import DAY_MS, IDLE_DAYS, may_expire
from srmgate.engine.refusal import refuse, unjudged

__all__ = [
    "DAY_MS",
    "IDLE_DAYS",
    "Obeyed",
    "Outcome",
    "decide",
    "may_expire",
    "obey",
    "refuse",
    "unjudged",
]
