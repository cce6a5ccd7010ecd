"""The evidence for each finding: its subject in its period, with the runs, days or lines that it is about marked."""
