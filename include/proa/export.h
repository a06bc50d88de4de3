#pragma once

/// Marks the library's public symbols. All others are hidden.
#define PROA_API __attribute__((visibility("default")))
