"""What every flow does first."""

import logging

from flows import PACKAGES
from flows.settings import Settings


def start_flow() -> Settings:
    """Read the settings from the environment. Prefect would store them if they were a parameter."""
    # A deployment's process has not been through the command line, which would have set this.
    for package in PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
    return Settings()
