from datetime import timedelta

import pytest
import time_machine

from scripts.synthetic import EPOCH


@pytest.fixture
def set_night():
    """Set the clock to 05:30 UTC on the given day. Day 0 is Monday, 2 November 2026."""
    with time_machine.travel(EPOCH, tick=True) as clock:
        yield lambda day: clock.move_to(EPOCH + timedelta(days=day, hours=5, minutes=30))
