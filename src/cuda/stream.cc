#include "cuda/stream.h"

#include "cuda/copies.h"

namespace proa::core::cuda {
namespace {

constexpr size_t kStagingBytes = 8 << 20;
/// The GPU fetches one piece of an upload while the host's threads stage the next.
constexpr size_t kPieceBytes = 1 << 20;
/// The GPU starts on one graph while the host updates the next.
constexpr size_t kLongestBatch = 32;

}  // namespace

Stream::Stream(const Gpu& gpu, Workers& workers)
    : gpu_(&gpu), table_(&gpu.table()), workers_(&workers) {
  std::vector<uint32_t> zeros(kMaxSharedSums);
  arrivals_ = gpu.Uploaded({zeros.data(), DType::kUInt32, {&kMaxSharedSums, 1}, true});
  Gpu::Check(table_->create_queue(gpu.number(), &queue_));
}

Stream::~Stream() {
  if (!Gpu::IsInForkedChild()) table_->destroy_queue(queue_);
}

void Stream::Begin(std::optional<void*> stream) {
  stream_ = stream.value_or(nullptr);
  Gpu::Check(gpu_->table().begin(queue_, stream ? 0 : 1, &stream_));
}

void Stream::End() {
  Submit();
  Gpu::Check(table_->end(queue_));
}

void Stream::Abandon() noexcept {
  launches_.clear();
  arguments_.clear();
  table_->wait(queue_);
}

void Stream::Record(uint32_t kernel, uint32_t threads, Grid grid,
                    std::span<const std::byte> argument) {
  if (grid.x == 0) return;
  if (launches_.empty()) first_place_ = place();
  const size_t offset = RoundUp(std::ssize(arguments_), alignof(std::max_align_t));
  arguments_.resize(offset);
  arguments_.insert(arguments_.end(), argument.begin(), argument.end());
  const auto narrow = [](auto number) { return static_cast<uint32_t>(number); };
  launches_.push_back({kernel, narrow(grid.x), narrow(grid.y), threads,
                       narrow(grid.shared_floats * sizeof(float)), narrow(offset),
                       narrow(argument.size())});
  if (launches_.size() == kLongestBatch) Submit();
}

void* Stream::Submit() {
  if (launches_.empty()) return stream_;
  const ProaCudaBatch batch = {launches_.data(), launches_.size(), arguments_.data(),
                               static_cast<uint32_t>(first_place_)};
  const char* failure = table_->launch(queue_, &batch);
  launches_.clear();
  arguments_.clear();
  Gpu::Check(failure);
  return stream_;
}

void Stream::Finish() {
  Submit();
  Gpu::Check(table_->wait(queue_));
  staged_ = 0;
}

void Stream::Upload(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  if (bytes <= Literal::kMaxBytes) {
    Literal literal = {static_cast<uint8_t*>(to), static_cast<int64_t>(bytes)};
    std::memcpy(literal.bytes, from, bytes);
    return LaunchItems(literal, literal.count);
  }
  if (!staging_) staging_ = gpu_->AllocatePinned(kStagingBytes);
  for (size_t done = 0; done < bytes; done += kPieceBytes) {
    const auto size = static_cast<int64_t>(std::min(kPieceBytes, bytes - done));
    if (staged_ + size > kStagingBytes) Finish();
    std::byte* piece = static_cast<std::byte*>(staging_.get()) + staged_;
    staged_ += RoundUp(size, kAlignment);
    workers_->ForRanges(size, size / 4, 0, [&](Range part, float*) {
      std::memcpy(piece + part.begin, static_cast<const std::byte*>(from) + done + part.begin,
                  part.size());
    });
    Copy(static_cast<std::byte*>(to) + done, piece, size);
  }
}

void Stream::Copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  Submit();
  Gpu::Check(table_->copy(queue_, to, from, bytes));
}

void Stream::CopyStrided(const void* from, const PerAxis& strides, const View& to) {
  LaunchCopy(*this, from, strides, to);
}

Shares Stream::SharesFor(Grid grid, int64_t floats) {
  if (grid.y == 1) return {};
  std::byte* partials =
      scratch_.Reserve(*this, *workers_, grid.x * grid.y * floats * sizeof(float));
  return {reinterpret_cast<float*>(partials), static_cast<uint32_t*>(arrivals_.get())};
}

bool Stream::Multiply(const ProaCudaProduct& product) {
  Submit();
  int done = 0;
  Gpu::Check(table_->multiply(queue_, &product, &done));
  return done != 0;
}

bool Stream::Convolve(const ProaCudaConvolution& convolution) {
  Submit();
  int done = 0;
  Gpu::Check(table_->convolve(queue_, &convolution, &done));
  return done != 0;
}

}  // namespace proa::core::cuda
