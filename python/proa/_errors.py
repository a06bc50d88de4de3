"""The exceptions, which mirror those of the C++ library."""


class Error(Exception):
    """The base of every failure that proa raises. An engine stays usable after any of them."""

    __module__ = "proa"


class ModelError(Error):
    """A model that is missing, damaged or inconsistent."""

    __module__ = "proa"


class UnsupportedError(Error):
    """A valid request for an operator, attribute, precision or device that proa lacks."""

    __module__ = "proa"


class InputError(Error):
    """A tensor, tensor file or option that does not fit its use."""

    __module__ = "proa"


class LimitError(Error):
    """A request for more memory, or a larger size, than can be had."""

    __module__ = "proa"


class CancelledError(Error):
    """A run that its `timeout` or its `cancel` event stopped."""

    __module__ = "proa"
