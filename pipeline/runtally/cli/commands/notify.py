"""`runtally notify --test`."""

import logging

from runtally.alerts.notifications import send_test_notifications
from runtally.cli.output import print_lines
from runtally.config import Config

logger = logging.getLogger(__name__)


def print_test_results(config: Config) -> int:
    """Send a test message to each address, print the results, and return the exit code."""
    exit_code = 0
    for label, reason in send_test_notifications(config):
        if reason:
            logger.error("%s was not notified: %s", label, reason)
            exit_code = 1
        else:
            print_lines(f"Sent a test message to {label}.")
    return exit_code
