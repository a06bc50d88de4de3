#include "base/check.h"

#include <fmt/format.h>

#include <new>

#include "proa/cancel.h"

namespace proa::core {

std::string FormatArguments(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

void RethrowWithContext(std::string_view context) {
  try {
    throw;
  } catch (const ModelError& error) {
    Fail<ModelError>("{}: {}", context, error.what());
  } catch (const UnsupportedError& error) {
    Fail<UnsupportedError>("{}: {}", context, error.what());
  } catch (const InputError& error) {
    Fail<InputError>("{}: {}", context, error.what());
  } catch (const LimitError& error) {
    Fail<LimitError>("{}: {}", context, error.what());
  } catch (const CancelledError& error) {
    Fail<CancelledError>("{}: {}", context, error.what());
  } catch (const std::bad_alloc&) {
    Fail<LimitError>("{}: out of memory", context);
  } catch (const std::exception& error) {
    Fail<Error>("{}: {}", context, error.what());
  }
}

}  // namespace proa::core
