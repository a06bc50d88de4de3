#pragma once

#include <stdexcept>

#include "proa/export.h"

namespace proa {

/// The base of every exception that the library throws. An engine stays usable after any of them.
class PROA_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A model that is missing, damaged or inconsistent.
class PROA_API ModelError : public Error {
 public:
  using Error::Error;
};

/// A valid request for an operator, attribute, precision or device that proa does not implement.
class PROA_API UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// A tensor, tensor file or option that does not fit its use.
class PROA_API InputError : public Error {
 public:
  using Error::Error;
};

/// A request for more memory, or a larger size, than can be had.
class PROA_API LimitError : public Error {
 public:
  using Error::Error;
};

}  // namespace proa
