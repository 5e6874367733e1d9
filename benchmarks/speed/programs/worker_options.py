"""The options of `srmgate worker` that every other worker here takes too."""

import argparse


def worker_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for flag in ("--brokers", "--policy"):
        parser.add_argument(flag)
    parser.add_argument("--topic-prefix", dest="prefix")
    parser.add_argument("--partitions", type=int)
    return parser.parse_args()
