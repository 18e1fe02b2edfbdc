"""`python -m calkit`."""

from calkit.cli._app import app

app(prog_name="calkit")
