#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "proa/engine.h"

namespace proa {

/// A setting of an operator. A scalar is a list of one, and a boolean is an integer.
class PROA_API Attribute {
 public:
  using Content = std::variant<std::vector<int64_t>, std::vector<double>, std::vector<std::string>,
                               std::vector<Size>>;

  Attribute(std::integral auto value) : content_(std::vector{static_cast<int64_t>(value)}) {}
  Attribute(double value) : content_(std::vector{value}) {}
  Attribute(const char* text) : Attribute(std::string(text)) {}
  Attribute(std::string text) : content_(std::vector{std::move(text)}) {}
  Attribute(std::initializer_list<int64_t> list) : content_(std::vector(list)) {}
  template <class T>
  Attribute(std::vector<T> list) : content_(std::move(list)) {}

  const Content& content() const { return content_; }

  // Each throws ModelError for a value of another kind. Integers serve for floats.
  int64_t Int() const;
  double Float() const;
  std::string Text() const;
  std::vector<int64_t> Ints() const;
  std::vector<double> Floats() const;
  std::vector<std::string> Texts() const;

 private:
  Content content_;
};

using Attributes = std::map<std::string, Attribute>;

}  // namespace proa
