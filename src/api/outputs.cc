#include "api/outputs.h"

#include <algorithm>

namespace proa::core {
namespace {

bool Overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return !a.empty() && !b.empty() && std::less()(a.data(), b.data() + b.size()) &&
         std::less()(b.data(), a.data() + a.size());
}

}  // namespace

OutputSignature::OutputSignature(const Graph& graph) : graph_(&graph) {
  for (const GraphOutput& output : graph.outputs()) {
    if (output.part == Part::kElements) {
      infos_.push_back({output.name, output.value.dtype(), PublicShape(output.value.shape())});
      continue;
    }
    Require(!infos_.empty() && output.value.dtype() == DType::kInt64 && output.value.rank() == 1,
            "output '{}' has a level that is {}", output.name, output.value.type());
    ++infos_.back().lod_level;
  }
}

void OutputSignature::Bind(std::span<const OutputBuffer> given, std::span<const View> inputs,
                           Buffers& buffers) const {
  const std::vector<GraphOutput>& outputs = graph_->outputs();
  buffers.assign(given.empty() ? 0 : outputs.size(), std::nullopt);
  for (const auto& [name, data, dtype, capacity, device] : given) {
    const auto output = std::ranges::find(outputs, name, &GraphOutput::name);
    Require<InputError>(output != outputs.end(), "the model has no output named '{}'", name);
    Require<InputError>(
        device == kHost || std::ranges::find(infos_, name, &TensorInfo::name)->lod_level == 0,
        "output '{}' is ragged, so its buffer must be on the host", name);
    Require<InputError>(dtype == output->value.dtype(),
                        "the buffer of output '{}' must be {}, but is {}", name,
                        output->value.dtype(), dtype);
    Require<InputError>((data != nullptr || capacity == 0) &&
                            reinterpret_cast<uintptr_t>(data) % SizeOf(dtype) == 0,
                        "the buffer of output '{}' is null or misaligned", name);
    auto& own = buffers[output - outputs.begin()];
    Require<InputError>(!own, "output '{}' has two buffers", name);
    const std::span bytes(static_cast<std::byte*>(data), capacity * SizeOf(dtype));
    const bool overlaps =
        std::ranges::any_of(
            inputs,
            [&](const View& x) { return Overlap(bytes, {x.as<std::byte>(), x.bytes()}); }) ||
        std::ranges::any_of(
            buffers, [&](const auto& other) { return other && Overlap(bytes, other->bytes); });
    Require<InputError>(!overlaps, "the buffer of output '{}' overlaps an input or another buffer",
                        name);
    own = {bytes, device != kHost};
  }
}

Tensors OutputSignature::Assemble(Tensors parts) const {
  if (parts.size() == infos_.size()) return parts;
  std::vector<NamedTensor> outputs;
  size_t next = 0;
  for (const TensorInfo& info : infos_) {
    const Tensor& elements = parts[next++];
    Lod lod(info.lod_level, {0});
    for (std::vector<int64_t>& offsets : lod) {
      const std::span ends = parts[next++].values<int64_t>();
      offsets.insert(offsets.end(), ends.begin(), ends.end());
    }
    // Rows without sequences come from an input whose LoD was left out.
    if (!lod.empty() && lod.back().size() == 1 && elements.size() > 0) lod.clear();
    outputs.push_back({info.name, elements.WithLod(std::move(lod))});
  }
  return Tensors(std::move(outputs));
}

std::vector<NamedShape> OutputSignature::ShapesFor(std::span<const Shape> inputs) const {
  constexpr int64_t kUnknown = -1;
  std::vector<int64_t> symbols(graph_->constraints().symbols().size(), kUnknown);
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t axis = 0; axis < inputs[i].size(); ++axis) {
      const std::optional<int> symbol = SymbolOfInputSize(graph_->inputs()[i].value.shape()[axis]);
      if (symbol) symbols[*symbol] = inputs[i][axis];
    }
  }
  const auto is_known = [&](const Dim& size) {
    return std::ranges::none_of(SymbolsOf(size), [&](int i) { return symbols[i] == kUnknown; });
  };
  for (const Constraint& constraint : graph_->constraints().all()) {
    if (constraint.region != 0 || !is_known(constraint.actual) || !is_known(constraint.wanted))
      continue;
    const int64_t actual = Evaluate(constraint.actual, symbols);
    const int64_t wanted = Evaluate(constraint.wanted, symbols);
    if (constraint.Holds(actual, wanted)) continue;
    Fail<InputError>("{}: {}", constraint.origin, constraint.Violation(actual, wanted));
  }
  std::vector<NamedShape> shapes;
  for (const GraphOutput& output : graph_->outputs()) {
    if (output.part == Part::kElements) shapes.push_back({output.name, {}});
    Shape& sizes = output.part == Part::kElements ? shapes.back().shape : shapes.back().sequences;
    for (int64_t axis = 0; axis < output.value.rank(); ++axis) {
      const Dim& dim = output.value.dim(axis);
      const int64_t size = is_known(dim) ? Evaluate(dim, symbols) : kUnknown;
      if (size != 1 || std::ranges::count(output.dropped_if_one, axis) == 0) sizes.push_back(size);
    }
  }
  return shapes;
}

}  // namespace proa::core
