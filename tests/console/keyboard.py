"""The check that whatever a page offers can be used by keyboard."""

from pathlib import Path

WALK_SCRIPT = Path(__file__).with_suffix(".js")
MOST_STOPS = 1_000
STOPS_AT_ONCE = 10


def keyboard_faults(page):
    """Each element with a handler must be a native control, and Tab must bring each into view."""
    walk = page.evaluate_handle("beginWalk()")
    for _ in range(MOST_STOPS // STOPS_AT_ONCE):
        for _ in range(STOPS_AT_ONCE):
            page.keyboard.press("Tab")
        if walk.evaluate("walk => walk.isRound"):
            break
    return walk.evaluate("walk => walk.end()")
