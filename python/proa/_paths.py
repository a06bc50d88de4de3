"""File names, as the native module takes them."""

import os
from typing import TypeAlias

from proa._errors import InputError

StrPath: TypeAlias = str | os.PathLike[str]


def encode_path(path: StrPath) -> bytes:
    try:
        encoded = os.fsencode(path)
    except TypeError:
        raise InputError(f"expected a path, not {type(path).__name__}") from None
    except UnicodeError:
        raise InputError(f"the path {path!r} cannot be encoded as a file name") from None
    if b"\0" in encoded:
        raise InputError(f"the path {path!r} holds a null character")
    return encoded
