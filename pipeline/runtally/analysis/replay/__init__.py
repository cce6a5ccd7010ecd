"""Replay threads under other settings, and price the difference. docs/savings.md states the rules."""
