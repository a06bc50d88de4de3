#include "api/attributes.h"

#include "ops/catalog.h"
#include "ops/custom.h"
#include "runtime/context.h"

namespace proa {
namespace {

template <class T>
std::vector<T> ListOf(const Attribute::Content& content, std::string_view kind) {
  if (const auto* list = std::get_if<std::vector<T>>(&content)) return *list;
  core::Require(std::visit([](const auto& list) { return list.empty(); }, content),
                "the attribute does not hold {}", kind);
  return {};
}

template <class T>
T Sole(const std::vector<T>& list) {
  core::Require(list.size() == 1, "the attribute holds {} values, not one", list.size());
  return list[0];
}

}  // namespace

std::vector<int64_t> Attribute::Ints() const { return ListOf<int64_t>(content_, "integers"); }
std::vector<std::string> Attribute::Texts() const { return ListOf<std::string>(content_, "text"); }

std::vector<double> Attribute::Floats() const {
  const auto* integers = std::get_if<std::vector<int64_t>>(&content_);
  return integers != nullptr ? std::vector<double>(integers->begin(), integers->end())
                             : ListOf<double>(content_, "numbers");
}

int64_t Attribute::Int() const { return Sole(Ints()); }
double Attribute::Float() const { return Sole(Floats()); }
std::string Attribute::Text() const { return Sole(Texts()); }

}  // namespace proa

namespace proa::core {
namespace {

Field FieldOf(const Attribute& attribute, bool takes_sizes, const SizeTable& sizes) {
  const Attribute::Content& content = attribute.content();
  if (const auto* floats = std::get_if<std::vector<double>>(&content)) return *floats;
  if (const auto* mixed = std::get_if<std::vector<Size>>(&content)) return sizes.Read(*mixed);
  if (const auto* texts = std::get_if<std::vector<std::string>>(&content)) {
    return takes_sizes ? Field(sizes.Read(std::vector<Size>(texts->begin(), texts->end())))
                       : *texts;
  }
  const std::vector<int64_t> integers = attribute.Ints();
  return Dims(integers.begin(), integers.end());
}

}  // namespace

Op MakeOp(const std::string& name, const proa::Attributes& attributes, const SizeTable& sizes) {
  const Op* own = FindOperator(name);
  const Op blank = own != nullptr ? *own : Op(Custom::Named(name));
  const FieldMap defaults = blank.fields();
  FieldMap fields;
  for (const auto& [key, attribute] : attributes) {
    const auto known = defaults.find(key);
    const bool takes_sizes = known != defaults.end() && std::holds_alternative<Dims>(known->second);
    fields[key] = FieldOf(attribute, takes_sizes, sizes);
  }
  return blank.With(std::move(fields));
}

proa::Attributes PublicAttributes(const FieldMap& fields) {
  proa::Attributes attributes;
  for (const auto& [name, field] : fields) {
    if (const auto* dims = std::get_if<Dims>(&field)) {
      const std::optional<Shape> integers = Constants(*dims);
      attributes.emplace(name, integers ? Attribute(*integers) : Attribute(PublicShape(*dims)));
    } else if (const auto* floats = std::get_if<std::vector<double>>(&field)) {
      attributes.emplace(name, *floats);
    } else {
      attributes.emplace(name, std::get<std::vector<std::string>>(field));
    }
  }
  return attributes;
}

Attributes::Content SourceContent(const Attribute& attribute) {
  const Attribute::Content& content = attribute.content();
  if (const auto* floats = std::get_if<std::vector<double>>(&content)) return *floats;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&content)) return *texts;
  return attribute.Ints();
}

Attribute PublicAttribute(const Attributes::Content& content) {
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&content)) return *integers;
  if (const auto* floats = std::get_if<std::vector<double>>(&content)) return *floats;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&content)) return *texts;
  Fail<UnsupportedError>("only attributes of numbers or text can be read");
}

}  // namespace proa::core
