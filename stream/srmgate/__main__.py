"""`python -m srmgate`, for where the `srmgate` script is not on the path."""

from srmgate.cli import main

main(prog_name="srmgate")
