#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "proa/builder.h"
#include "proa/registration.h"

namespace proa {

/// One operator of a model that is being loaded. It is valid only while its converter runs.
///
/// Paddle's slots have names, such as "X". Those of ONNX, and of a PIR operator that proa does not
/// know, are their positions: "0", "1" and so on.
class PROA_API SourceOp {
 public:
  virtual ~SourceOp() = default;

  /// Empty if the slot is.
  virtual std::vector<Value> Inputs(const std::string& slot) = 0;
  virtual void SetOutputs(const std::string& slot, const std::vector<Value>& values) = 0;
  virtual std::optional<Attribute> Find(const std::string& attribute) = 0;

  /// Throws ModelError unless the slot holds one tensor.
  Value Input(const std::string& slot);
  void SetOutput(const std::string& slot, const Value& value) { SetOutputs(slot, {value}); }
  Attribute Get(const std::string& attribute, const Attribute& fallback) {
    return Find(attribute).value_or(fallback);
  }
};

/// Adds an operator's equivalent to the network. An input or attribute that it does not ask for
/// makes the load fail, so that none is ignored by mistake.
using Converter = std::function<void(SourceOp& op, Builder& builder)>;

/// Takes the place of any built-in converter. `format` is "onnx", or "paddle" for all of Paddle's.
/// An ONNX operator outside the default domain is named "domain.Type".
PROA_API Registration RegisterConverter(const std::string& format, const std::string& type,
                                        Converter converter);

}  // namespace proa
