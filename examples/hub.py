"""Downloads for the examples, from the Hugging Face hub."""

from pathlib import Path

from huggingface_hub import hf_hub_download

import settings

# The exit status by which `./dev demo` tells a refusal from a failure.
REFUSED_STATUS = 3


class RefusedError(Exception):
    """The hub could not be reached, or would not serve a file that is not yet in its cache."""


def download(repository: str, file: str) -> Path:
    """Returns the file's place in the local cache. A repository's files share one folder."""
    try:
        return Path(hf_hub_download(repository, file))
    except OSError as error:
        # The client wraps what the server said in general advice.
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise RefusedError(f"the Hugging Face hub did not serve {repository}: {reason}") from error


def download_model(repository: str) -> Path:
    """Returns the folder of one of Paddle's official models, with its settings."""
    files = ("inference.json", "inference.pdiparams", settings.FILE)
    (folder,) = {download(repository, file).parent for file in files}
    return folder
