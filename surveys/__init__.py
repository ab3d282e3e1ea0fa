"""The exact parts of a survey: its plan, the check of each cell, counting, and the table as text."""
