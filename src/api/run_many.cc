#include <algorithm>
#include <numeric>

#include "api/engine_impl.h"

namespace proa {
namespace {

/// A measure of a request's work, in no particular unit.
double WorkOf(const std::vector<NamedView>& request) {
  double elements = 0;
  for (const auto& [name, view] : request) {
    if (view.is_dense()) elements += static_cast<double>(core::Product(view.dense().shape()));
    if (view.is_sparse()) elements += static_cast<double>(view.sparse().nonzeros());
  }
  return elements;
}

}  // namespace

// A thread that has a request to itself meets no barriers, and keeps that request in its own cache.
std::vector<Tensors> Engine::Impl::RunMany(std::span<const std::vector<NamedView>> requests) const {
  std::vector<Tensors> results(requests.size());
  std::vector<std::exception_ptr> failures(requests.size());
  const auto run = [&](size_t index) {
    try {
      results[index] = Run(requests[index], {});
    } catch (...) {
      failures[index] = std::current_exception();
    }
  };
  std::vector<double> work(requests.size());
  std::ranges::transform(requests, work.begin(), WorkOf);
  std::vector<size_t> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t index) { return work[index]; });

  // One that would keep the other threads waiting gets them all instead.
  size_t shared = 0;
  for (double rest = std::reduce(work.begin(), work.end());
       shared < order.size() && work[order[shared]] * 2 * pool_->threads() > rest; ++shared) {
    run(order[shared]);
    rest -= work[order[shared]];
  }
  std::atomic<size_t> next = shared;
  pool_->For(pool_->threads(), [&](int64_t, int) {
    for (size_t i = next++; i < order.size(); i = next++) run(order[i]);
  });

  for (size_t index = 0; index < failures.size(); ++index) {
    try {
      if (failures[index]) std::rethrow_exception(failures[index]);
    } catch (...) {
      core::RethrowWithContext(core::Format("request {}", index));
    }
  }
  return results;
}

std::vector<Tensors> Engine::RunMany(std::span<const std::vector<NamedView>> requests) const try {
  return impl_->RunMany(requests);
} catch (const std::bad_alloc&) {
  core::RethrowWithContext("cannot run");
}

}  // namespace proa
