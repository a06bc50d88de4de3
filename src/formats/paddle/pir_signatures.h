#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace proa::core::paddle {

/// How a PIR operator is spelled in a Program. Each list is of words between spaces.
struct PirSignature {
  std::string_view name;
  std::string_view type = name;
  /// The slot of each operand. Where PIR makes an operand of an attribute, the slot has its name.
  std::string_view operands = "X";
  /// Pairs of an attribute's PIR name and its name in a Program.
  std::string_view renamed = "";
  /// The slot of each result.
  std::string_view results = "Out";
};

using Signatures = std::span<const PirSignature>;

// These families keep their signatures beside their converters.
Signatures ActivationSignatures();
Signatures AnchorSignatures();
Signatures BroadcastingSignatures();
Signatures ControlSignatures();
Signatures DetectionSignatures();
Signatures DiagonalSignatures();
Signatures ElementwiseSignatures();
Signatures ImageSignatures();
Signatures IndexingSignatures();
Signatures LogicSignatures();
Signatures MovementSignatures();
Signatures NormalizationSignatures();
Signatures OrderingSignatures();
Signatures PixelSignatures();
Signatures PoolingSignatures();
Signatures ProductSignatures();
Signatures ProposalSignatures();
Signatures QuantizationSignatures();
Signatures RandomSignatures();
Signatures ReductionSignatures();
Signatures SamplingSignatures();
Signatures SliceSignatures();
Signatures SourceSignatures();
Signatures TransformerSignatures();

/// Null if there is no converter for the operator.
const PirSignature* FindPirSignature(std::string_view name);

/// Whether the operator's first result overwrites its first operand.
bool IsInPlace(std::string_view name);

/// Sorted.
std::vector<std::string> PirOperators();

}  // namespace proa::core::paddle
