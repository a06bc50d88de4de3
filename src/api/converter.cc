#include "proa/converter.h"

#include <charconv>

#include "api/attributes.h"
#include "api/builder_impl.h"
#include "base/registry.h"
#include "formats/converter_table.h"
#include "formats/onnx/site.h"
#include "formats/paddle/site.h"

namespace proa {

using core::Require;

namespace {

template <class Site>
class SiteOp : public SourceOp {
 public:
  SiteOp(Site& site, Builder::Impl& builder) : site_(site), builder_(builder) {}

  std::optional<Attribute> Find(const std::string& attribute) final {
    const core::Attributes::Content* content = site_.Read(attribute);
    return content != nullptr ? std::optional(core::PublicAttribute(*content)) : std::nullopt;
  }

 protected:
  core::Value Elements(const Value& value) const {
    Require(static_cast<bool>(value), "an output cannot be empty");
    return builder_.Dense(value).value;
  }

  Site& site_;
  Builder::Impl& builder_;
};

class PaddleSourceOp final : public SiteOp<core::paddle::Site> {
 public:
  using SiteOp::SiteOp;

  std::vector<Value> Inputs(const std::string& slot) override {
    const core::Values inputs = site_.Inputs(slot);
    std::vector<Value> values;
    for (const core::Value input : inputs) {
      values.push_back(
          builder_.Wrap({input, inputs.size() == 1 ? site_.OptionalLod(slot) : core::Values()}));
    }
    return values;
  }

  void SetOutputs(const std::string& slot, const std::vector<Value>& values) override {
    core::Values results;
    for (const Value& value : values) results.push_back(Elements(value));
    site_.SetOutputs(slot, results);
    if (values.size() == 1) site_.SetLod(slot, builder_.Dense(values[0]).lod);
  }
};

class OnnxSourceOp final : public SiteOp<core::onnx::Site> {
 public:
  using SiteOp::SiteOp;

  std::vector<Value> Inputs(const std::string& slot) override {
    const core::Value input = site_.Optional(Position(slot));
    return input ? std::vector{builder_.Wrap({input})} : std::vector<Value>();
  }

  void SetOutputs(const std::string& slot, const std::vector<Value>& values) override {
    Require(values.size() == 1, "output {} is one tensor, not {}", slot, values.size());
    site_.SetOutput(Position(slot), Elements(values[0]));
  }

 private:
  static size_t Position(std::string_view slot) {
    size_t position = 0;
    const auto [end, error] = std::from_chars(slot.begin(), slot.end(), position);
    Require(error == std::errc() && end == slot.end(),
            "an ONNX slot is a position such as '0', not '{}'", slot);
    return position;
  }
};

template <class Op, class Site>
Registration Register(const std::string& type, Converter converter) {
  const auto convert = [converter = std::move(converter)](Site& site, core::GraphBuilder& b) {
    const auto impl = std::make_shared<Builder::Impl>(b);
    // The user may keep the builder, but not use it.
    const auto freeze = [](Builder::Impl* finished) { finished->is_frozen = true; };
    const std::unique_ptr<Builder::Impl, decltype(freeze)> running(impl.get());
    Op op(site, *impl);
    Builder builder(impl);
    converter(op, builder);
  };
  return Registration(core::Registry<core::UserConverter<Site>>::Add({type, convert}));
}

}  // namespace

Value SourceOp::Input(const std::string& slot) {
  const std::vector<Value> values = Inputs(slot);
  Require(values.size() == 1, "input {} must be one tensor, not {}", slot, values.size());
  return values[0];
}

Registration RegisterConverter(const std::string& format, const std::string& type,
                               Converter converter) {
  Require<InputError>(static_cast<bool>(converter), "the converter of '{}' is empty", type);
  if (format == "onnx") return Register<OnnxSourceOp, core::onnx::Site>(type, std::move(converter));
  Require<InputError>(format == "paddle", "a converter's format is 'paddle' or 'onnx', not '{}'",
                      format);
  return Register<PaddleSourceOp, core::paddle::Site>(type, std::move(converter));
}

}  // namespace proa
