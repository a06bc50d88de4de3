"""Reading a file of sentences."""

from pathlib import Path


def read_sentences(file: Path) -> list[str]:
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f"{file} is not UTF-8 text: {error}") from error
    if not (sentences := [line.strip() for line in lines if line.strip()]):
        raise ValueError(f"{file} holds no sentences")
    return sentences
