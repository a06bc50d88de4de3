#include "proa/capabilities.h"

#include "cpu/isa.h"
#include "formats/model.h"

namespace proa {

using namespace core;

std::string_view Version() { return PROA_VERSION; }

std::map<std::string, std::vector<std::string>> SupportedOperators() {
  return ConvertibleOperators();
}

std::vector<std::string> InstructionSets() {
  std::vector<std::string> names;
  for (const cpu::Isa isa : cpu::AvailableIsas()) names.emplace_back(cpu::NameOf(isa));
  return names;
}

}  // namespace proa
