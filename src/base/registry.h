#pragma once

#include <list>
#include <memory>
#include <vector>

#include "base/process_lock.h"

namespace proa::core {

/// The items of one type that users have added to this process, for as long as they keep them.
template <class T>
class Registry {
 public:
  /// The item stays registered until the last copy of the result is gone.
  static std::shared_ptr<const T> Add(T item) {
    auto added = std::make_shared<const T>(std::move(item));
    const std::scoped_lock lock(ProcessMutex());
    entries().remove_if([](const auto& entry) { return entry.expired(); });
    entries().push_front(added);
    return added;
  }

  /// Copies, the newest first.
  static std::vector<T> All() {
    std::vector<std::shared_ptr<const T>> alive;
    {
      const std::scoped_lock lock(ProcessMutex());
      for (const auto& entry : entries()) {
        if (auto item = entry.lock()) alive.push_back(std::move(item));
      }
    }
    std::vector<T> items;
    items.reserve(alive.size());
    for (const auto& item : alive) items.push_back(*item);
    return items;
  }

 private:
  static std::list<std::weak_ptr<const T>>& entries() {
    static std::list<std::weak_ptr<const T>> entries;
    return entries;
  }
};

}  // namespace proa::core
