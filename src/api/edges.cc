#include "api/edges.h"

#include <cmath>

#include "ops/compose.h"
#include "ops/edges.h"

namespace proa::core {
namespace {

/// Among a graph's inputs or outputs.
size_t IndexOf(const auto& ports, const std::string& name, std::string_view role) {
  std::vector<std::string> names;
  for (const auto& port : ports) {
    if (port.part == Part::kElements) names.push_back(port.name);
  }
  Require<InputError>(name.empty() ? names.size() == 1 : std::ranges::count(names, name) > 0,
                      "it must name one of the model's {}s, {}", role, Listed(names));
  return std::ranges::find_if(
             ports,
             [&](const auto& port) { return port.name == (name.empty() ? names[0] : name); }) -
         ports.begin();
}

DecodePixels DecoderOf(const Pixels& pixels, int64_t channels) {
  const auto of_channel = [&](const std::vector<float>& numbers, int64_t channel) -> double {
    Require<InputError>(numbers.size() == 1 || std::ssize(numbers) == channels,
                        "the mean and the deviation need 1 or {} numbers, but one has {}", channels,
                        numbers.size());
    return numbers[numbers.size() == 1 ? 0 : channel];
  };
  DecodePixels op = {.reversed = pixels.reverse_channels};
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double deviation = of_channel(pixels.deviation, channel);
    op.gain.push_back(static_cast<float>(pixels.scale / deviation));
    op.offset.push_back(static_cast<float>(-of_channel(pixels.mean, channel) / deviation));
    Require<InputError>(std::isfinite(op.gain.back() + op.offset.back()),
                        "its numbers must be finite, and no deviation 0");
  }
  return op;
}

void TakeBytes(Model& model, const std::string& name, const Pixels& pixels) {
  Graph& graph = model.graph;
  const size_t index = IndexOf(graph.inputs(), name, "input");
  const Value image = graph.inputs()[index].value;
  const auto channels_on = [&](int64_t axis) {
    const int64_t size =
        image.rank() == 4 ? graph.constraints().Resolve(image.dim(axis)).constant().value_or(0) : 0;
    return size <= DecodePixels::kMaxChannels ? size : 0;
  };
  const bool is_planar = channels_on(1) > 0;
  const int64_t channels = channels_on(is_planar ? 1 : 3);
  Require<InputError>(IsFloat(image.dtype()) && channels > 0,
                      "{} is not a float image of 1 to {} channels", image.type(),
                      DecodePixels::kMaxChannels);
  const Dims shape = is_planar ? Permuted(image.shape(), {0, 2, 3, 1}) : image.shape();
  GraphBuilder b(graph, graph.nodes().begin());
  b.sizes().set_origin(Format("input '{}'", graph.inputs()[index].name));
  const Value decoded =
      b.Apply(DecoderOf(pixels, channels), {graph.RetypeInput(index, {DType::kUInt8, shape})});
  graph.Replace(image,
                compose::CastTo(b, is_planar ? compose::ToChannelsFirst(b, decoded) : decoded,
                                image.dtype()));
}

void KeepLargest(Model& model, const std::string& name, int64_t axis) {
  Graph& graph = model.graph;
  const std::vector<GraphOutput> outputs = graph.outputs();
  const auto own = outputs.begin() + static_cast<ptrdiff_t>(IndexOf(outputs, name, "output"));
  // A ragged output's levels follow it.
  const auto next = std::find_if(own + 1, outputs.end(), [](const GraphOutput& output) {
    return output.part != Part::kLevel;
  });
  const Value scores = own->value;
  Require<InputError>(IsFloat(scores.dtype()) && own->dropped_if_one.empty() &&
                          axis >= -scores.rank() && axis < scores.rank() &&
                          (next == own + 1 || NormalizeAxis(axis, scores.rank()) > 0),
                      "{} has no axis {} of float scores", scores.type(), axis);
  GraphBuilder b(graph);
  b.sizes().set_origin(Format("output '{}'", own->name));
  const Values peak = b.ApplyAll(
      Peak{}, {compose::MoveAxis(b, compose::CastTo(b, scores, DType::kFloat32), axis, -1)});
  if (const auto classes = graph.constraints().Resolve(scores.dim(axis)).constant())
    model.metadata[own->name + ".index.classes"] = std::to_string(*classes);
  graph.RemoveOutputs();
  const auto add = [&](const GraphOutput& output) { graph.AddOutput(output); };
  std::for_each(outputs.begin(), own, add);
  for (const auto& [suffix, value] : {std::pair(".index", peak[0]), std::pair(".max", peak[1])}) {
    add({own->name + suffix, value});
    for (auto level = own + 1; level != next; ++level)
      add({own->name + suffix, level->value, {}, Part::kLevel});
  }
  std::for_each(next, outputs.end(), add);
}

}  // namespace

Model WithEdges(Model model, const Options& options) {
  Require<InputError>(!model.is_optimized || (options.images.empty() && options.argmax.empty()),
                      "a saved engine's images and argmax were settled when it was saved");
  const auto apply = [&](std::string_view option, const auto& entries, const auto& change) {
    for (const auto& [name, setting] : entries) {
      try {
        change(model, name, setting);
      } catch (...) {
        RethrowWithContext(name.empty() ? std::string(option) : Format("{} '{}'", option, name));
      }
    }
  };
  apply("images", options.images, TakeBytes);
  apply("argmax", options.argmax, KeepLargest);
  return model;
}

}  // namespace proa::core
