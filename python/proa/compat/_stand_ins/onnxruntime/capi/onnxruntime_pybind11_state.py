"""proa's exceptions, under the names that programs catch."""

import proa

Fail = RuntimeException = proa.Error
InvalidArgument = proa.InputError
InvalidGraph = InvalidProtobuf = NoSuchFile = proa.ModelError
NotImplemented = proa.UnsupportedError
