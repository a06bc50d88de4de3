#include "runtime/size_program.h"

namespace proa::core {

SizeProgram::Register SizeProgram::Compile(const Dim& dim) {
  if (const auto found = compiled_.find(dim); found != compiled_.end()) return found->second;
  const Register result = CompileNew(dim);
  compiled_.emplace(dim, result);
  return result;
}

void SizeProgram::ForgetSince(int64_t first) {
  if (first == instructions()) return;
  const Register lowest = instructions_[first].result;
  std::erase_if(compiled_, [&](const auto& entry) { return entry.second >= lowest; });
}

SizeProgram::Register SizeProgram::Emit(Instruction instruction) {
  instruction.result = static_cast<Register>(initial_.size());
  initial_.push_back(0);
  instructions_.push_back(instruction);
  return instruction.result;
}

SizeProgram::Register SizeProgram::CompileNew(const Dim& dim) {
  using enum Instruction::Kind;
  if (dim.constant()) {
    initial_.push_back(dim.offset());
    return static_cast<Register>(initial_.size() - 1);
  }
  const Dim::Term& first = dim.terms()[0];
  if (dim.offset() == 0 && dim.terms().size() == 1 && first.coefficient == 1 &&
      first.factors.size() == 1) {
    const Atom& atom = *first.factors[0];
    if (atom.kind == Atom::Kind::kSymbol) return atom.symbol();
    return Emit({kAtom, atom.kind, Compile(atom.a), Compile(atom.b)});
  }
  Register sum = Compile(dim.offset());
  for (const Dim::Term& term : dim.terms()) {
    Register product = Compile(term.coefficient);
    for (const auto& atom : term.factors) {
      product = Emit({kMultiply, {}, product, Compile(Dim::Sum(0, {{1, {atom}}}))});
    }
    sum = Emit({kAdd, {}, sum, product});
  }
  return sum;
}

void SizeProgram::Run(Range instructions, std::span<int64_t> registers) const {
  for (const Instruction& step :
       std::span(instructions_).subspan(instructions.begin, instructions.size())) {
    const int64_t a = registers[step.a];
    const int64_t b = registers[step.b];
    switch (step.kind) {
      case Instruction::Kind::kAdd: registers[step.result] = CheckedAdd(a, b); break;
      case Instruction::Kind::kMultiply: registers[step.result] = CheckedMul(a, b); break;
      case Instruction::Kind::kAtom: registers[step.result] = EvaluateAtom(step.atom, a, b); break;
    }
  }
}

}  // namespace proa::core
