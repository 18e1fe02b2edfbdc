"""Every check of users' input, and every message about it."""
