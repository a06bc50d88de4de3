#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "formats/model.h"

// Small models, written field by field from the formats' schemas. Each adds the weights "w" to
// the input "x" [?, 3], and then applies `activations` in turn.

namespace proa::core::samples {

using Names = std::vector<std::string>;

std::string Onnx(const Names& activations = {"Relu"}, const Shape& claimed_weights = {3});
std::string ProgramDesc(const Names& activations = {"relu"});
std::string Pir(const Names& activations = {"relu"});
/// One record of a .pdiparams file: a header that claims `shape`, and `count` floats.
std::string Weights(const Shape& shape = {3}, size_t count = 3);

Model Read(std::string_view model, std::string_view params = {});

/// Matches a function that throws an `E` whose message has all the phrases.
template <class E, class... Phrases>
auto Refused(const Phrases&... phrases) {
  using namespace ::testing;
  return ThrowsMessage<E>(AllOf(_, HasSubstr(phrases)...));
}

}  // namespace proa::core::samples
