#include "kernels/backend.hpp"

#include "kernels/deferred.hpp"

#include <algorithm>

namespace sower::kernels {
namespace {

/// Several times what a sweep releases. It bounds the memory where the sizes do not repeat.
constexpr std::size_t kMostKeptBlocks = 64;
/// Half of it holds all that a solver reads at once.
constexpr std::size_t kPageBytes = std::size_t{1} << 16U;
/// The host does not wait, and its allocator is slow to take a large block back.
constexpr std::size_t kHostPageBytes = std::size_t{1} << 12U;

}  // namespace

void Backend::reduce(Index count, const ReduceOp& op, std::span<double> totals) {
  const Deferred<double> results(*this, std::ssize(totals));
  reduce_into(count, op, static_cast<int>(totals.size()), results.on_device());
  std::ranges::copy(results.values(), totals.begin());
}

double Backend::reduce_one(Index count, const ReduceOp& op) {
  double total = 0;
  reduce(count, op, {&total, 1});
  return total;
}

void* Backend::take_memory(std::size_t bytes) {
  const auto newest = std::ranges::find(kept_.rbegin(), kept_.rend(), bytes, &Block::bytes);
  if (newest == kept_.rend()) return allocate(bytes);
  void* memory = newest->memory;
  kept_.erase(std::next(newest).base());
  return memory;
}

void Backend::return_memory(void* memory, std::size_t bytes) noexcept {
  if (scratch_scopes_ == 0) {
    release(memory, bytes);
    return;
  }
  if (kept_.size() == kMostKeptBlocks) {
    release(kept_.front().memory, kept_.front().bytes);
    kept_.erase(kept_.begin());
  }
  kept_.push_back({memory, bytes});
}

std::shared_ptr<ResultPage> Backend::result_page(std::size_t bytes) {
  if (page_.use_count() == 1) page_->clear();
  if (!page_ || !page_->can_take(bytes)) {
    page_ = std::make_shared<ResultPage>(
        *this, std::max(capabilities().gpu ? kPageBytes : kHostPageBytes, 2 * bytes));
  }
  return page_;
}

void Backend::free_scratch() noexcept {
  page_.reset();
  free_kept_blocks();
}

void Backend::free_kept_blocks() noexcept {
  for (const Block& block : kept_) release(block.memory, block.bytes);
  kept_.clear();
}

ScratchScope::ScratchScope(Backend& backend) : backend_(backend) {
  backend.kept_.reserve(kMostKeptBlocks);  // so that return_memory() cannot throw
  ++backend.scratch_scopes_;
}

ScratchScope::~ScratchScope() {
  if (--backend_.scratch_scopes_ == 0) backend_.free_kept_blocks();
}

}  // namespace sower::kernels
