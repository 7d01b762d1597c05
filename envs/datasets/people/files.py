"""Finds the recordings, in the archive or in a clone, and reads each into typed events."""

import lzma
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from arcbase.envs.errors import InputError
from arcbase.envs.tasks.files import valid_text

NAME = "ARC-Interactive-History-Dataset"
_PATTERN = "history_files/*/*.json"

type Place = Annotated[int, Field(ge=-100, le=100)]


class Event(BaseModel):
    """A box has its left column at `x` and its top row at `y`."""

    action: str = ""
    pair: Annotated[str | None, Field(alias="imageHandle", pattern=r"^test \d+ output$")] = None
    image: list[list[int]] | None = None  # the grid afterwards
    correct: bool = False  # of a submit
    color: Annotated[int, Field(ge=0, le=9)] = 0
    x: Place = 0
    y: Place = 0
    width: Place = 1
    height: Place = 1
    paste_x: Annotated[Place, Field(alias="pasteX")] = 0
    paste_y: Annotated[Place, Field(alias="pasteY")] = 0


class Entry(BaseModel):
    event: Event | None = Field(None, alias="context")


class Summary(BaseModel):
    reveals: Annotated[int, Field(alias="reveal count")] = 0  # times that the answer was shown


class Recording(BaseModel):
    dataset: str
    task: str
    summary: Summary
    history: list[Entry]


def default_place() -> Path:
    folder = Path(os.environ.get("ARCBASE_DATA", "")).expanduser()
    for place in (folder / NAME, folder / f"{NAME}.tar.xz"):
        if "ARCBASE_DATA" in os.environ and place.exists():
            return place
    raise InputError(
        "People's recordings are not in $ARCBASE_DATA. Point that variable at a folder, and run: "
        f'git clone https://github.com/neoneye/{NAME} "$ARCBASE_DATA/{NAME}"'
    )


def recordings(place: Path) -> Iterator[tuple[str, bytes]]:
    """Each one's name, such as 12/34.json, and its content. Nothing is unpacked to disk."""
    try:
        if place.is_dir():
            for file in sorted(place.glob(_PATTERN)):
                yield "/".join(file.parts[-2:]), file.read_bytes()
            return
        with tarfile.open(place, "r|*") as archive:
            for member in archive:
                if member.isfile() and (file := Path(member.name)).match(_PATTERN):
                    content = archive.extractfile(member)
                    assert content is not None
                    yield "/".join(file.parts[-2:]), content.read()
    except (OSError, EOFError, tarfile.TarError, lzma.LZMAError) as error:
        raise InputError(valid_text(f"Cannot read {place}: {error}.")) from None
