"""A process is alone here. Programs ask so that only one of several logs or downloads."""

from proa.compat._absent import placeholders_in

__getattr__ = placeholders_in(__name__)


def get_rank() -> int:
    return 0


def get_world_size() -> int:
    return 1
