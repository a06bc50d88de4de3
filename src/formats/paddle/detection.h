#pragma once

#include "formats/paddle/site.h"

// A batch has the boxes of all its images in one list. Paddle 1 tells them apart by the list's LoD,
// and later releases by an int32 vector with the number in each image.

namespace proa::core::paddle {

/// Where each image's rows end in the variable of an input slot, as int64: by `counts` if there are
/// any, and else by its LoD.
Value ImageEnds(Site& op, GraphBuilder& b, Value counts, std::string_view slot, size_t index = 0);
/// The image of each row of `boxes`, as int64.
Value ImageOfEach(GraphBuilder& b, Value boxes, Value ends);
/// Sets the output `counts`. Where nothing reads that, the outputs `lists` get a LoD instead.
void SetImageEnds(Site& op, GraphBuilder& b, Value ends, std::string_view counts,
                  std::initializer_list<std::string_view> lists);

/// The (width, height) of pictures, from rows that start with their height and width.
Value PictureExtents(GraphBuilder& b, Value info);
/// A column with what follows those in ImInfo: the factor by which each was scaled to them.
Value PictureScales(GraphBuilder& b, Value info);

}  // namespace proa::core::paddle
