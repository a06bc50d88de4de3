"""Models on the Hugging Face hub."""

import glob
import re
from pathlib import Path, PurePosixPath

from proa._errors import InputError, ModelError, UnsupportedError
from proa._paths import StrPath

_SCHEME = "hf://"
_ADDRESS = re.compile(
    rf"{_SCHEME}(?P<repository>[^/@]+/[^/@]+)(@(?P<revision>refs/\w+/\w+|[^/]+))?(/(?P<path>.*))?"
)
# Other frameworks' weights, which often lie beside a model and are as large.
_FOREIGN = ("*.safetensors", "*pytorch_model*.bin", "*.pt", "*.pth", "*.h5", "*.msgpack", "*.ot")


def local_path(model: StrPath) -> StrPath:
    """For an `hf://` address, its place in the hub's cache, after any download. Else the path."""
    if not isinstance(model, str) or not model.startswith(_SCHEME):
        return model
    address = _ADDRESS.fullmatch(model)
    if address is None or ".." in (path := PurePosixPath("/", address["path"] or "")).parts:
        raise InputError(f"{model}: an address is {_SCHEME}OWNER/NAME[@REVISION][/PATH]")
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise UnsupportedError(
            f"{model}: the hub's client is not installed; proa's extra [hub] has it ({error})"
        ) from error

    # The path is either a folder, or a file whose weights and settings share its stem.
    folder = glob.escape(f"{path}/".lstrip("/"))
    stem = glob.escape(str(path.parent / path.stem).lstrip("/"))
    try:
        snapshot = snapshot_download(
            address["repository"],
            revision=address["revision"],
            allow_patterns=[f"{folder}*", f"{stem}.*"],
            ignore_patterns=[f"{folder}*/*", *_FOREIGN],
        )
    # The client lets through the exceptions of whichever HTTP library it uses.
    except Exception as error:
        # It also wraps what the server said in general advice.
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(f"the Hugging Face hub did not serve {model}: {reason}") from error
    local = Path(snapshot, *path.parts[1:])
    if not local.exists():
        raise ModelError(f"{model}: the repository has no model there")
    return local
