"""Read users' tables in batches, as people save them, and write them back."""
