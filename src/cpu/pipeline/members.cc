#include "cpu/pipeline/members.h"

#include <algorithm>

namespace proa::core::cpu {
namespace {

Range Widened(Range range, int64_t multiple, int64_t size) {
  if (multiple == 1) return range;
  return {range.begin / multiple * multiple, std::min(RoundUp(range.end, multiple), size)};
}

}  // namespace

Region Group::Needed(size_t i, const Region& of_reader) const {
  const Member& member = members[i];
  const Member& reader = members[member.reader];
  const Region read =
      member.operand == 0 ? reader.kernel->InputRegion(reader.images, of_reader) : of_reader;
  const Image& image = member.images.output;
  return {of_reader.batch,
          Widened(read.rows, member.traits.row_multiple, image.height),
          Widened(read.columns, member.traits.column_multiple, image.width),
          {0, member.traits.channel_blocks}};
}

PerMember<Region> Group::AllNeeded(const Region& of_root) const {
  PerMember<Region> regions;
  regions[root] = of_root;
  ForInner([&](size_t i) { regions[i] = Needed(i, regions[members[i].reader]); });
  return regions;
}

}  // namespace proa::core::cpu
