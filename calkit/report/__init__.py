"""All the figures for one model at once, and ways to show them."""
