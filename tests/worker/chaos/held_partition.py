"""`srmgate`, with partition 1 of its input out of reach for as long as HOLD_FILE exists."""

import os
from pathlib import Path

from srmgate.cli import main
from srmgate.worker.merge import Merge

with_room = Merge.with_room


def unless_held(merge):
    is_held = Path(os.environ["HOLD_FILE"]).exists()
    return [place for place in with_room(merge) if not (is_held and place.partition == 1)]


if __name__ == "__main__":
    Merge.with_room = unless_held
    main()
