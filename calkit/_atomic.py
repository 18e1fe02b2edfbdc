"""Write a file whole or not at all."""

import os
import shutil
import uuid
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], text: str) -> None:
    """Replace the file at `path`, keeping its permissions and any link to it."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".calkit-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, os.fspath(path)
        ) from None  # Not the draft's name.
    finally:
        if draft.exists():
            draft.unlink()
