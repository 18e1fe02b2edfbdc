"""The `calkit` command. Heavy imports wait for a command to run, so that help is quick."""
