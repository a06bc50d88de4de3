#include "formats/paddle/program.h"

#include <algorithm>

namespace proa::core::paddle {

VariableId Program::Declare(Variable variable) {
  variables.push_back(std::move(variable));
  return variables.size() - 1;
}

void Program::Sort() {
  for (std::vector<Port>* ports : {&inputs, &outputs}) {
    std::ranges::stable_sort(*ports, {}, &Port::column);
  }
  std::ranges::sort(parameters, {}, [&](VariableId id) -> auto& { return variables[id].name; });
}

}  // namespace proa::core::paddle
