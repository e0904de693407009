#include "host/checkpoints/checkpointer.hpp"

#include "host/core/staged_file.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <fstream>

namespace sower {
namespace {

/// Saving takes at most this share of a solve's time.
constexpr double kSavingShare = 0.05;

/// Empty if there is no such file. Only its start, unless `whole`.
std::string read_existing(const std::string& path, bool whole) {
  std::error_code missing;
  const std::uintmax_t size = std::filesystem::file_size(path, missing);
  if (missing) return {};
  std::string bytes(whole ? size : std::min<std::size_t>(size, kCheckpointMagic.size()), '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    refuse(checkpoint_at(path), " cannot be read");
  }
  return bytes;
}

}  // namespace

Checkpointer::Checkpointer(const Checkpoint& settings, std::uint64_t fingerprint,
                           const CallersView& view, Warn warn)
    : settings_(settings), fingerprint_(fingerprint), view_(view), warn_(std::move(warn)) {
  const std::string& path = settings.path;
  const Ranks& ranks = view.problem.ranks;
  if (ranks.rank() == 0) StagedFile::check_writable(path);
  const std::string start = read_existing(path, false);
  if (!start.empty() && start != kCheckpointMagic) {
    refuse(checkpoint_at(path), " is some other kind of file, which would be overwritten");
  }
  if (!settings.resume) return;
  if (ranks.any(!start.empty()) && start.empty())
    refuse(checkpoint_at(path), " must be where every rank can read it");
  if (start.empty()) {
    warn_(text("there is no checkpoint at ", path, " yet, so the solve starts from the beginning"));
    return;
  }
  resumed_ = decode_snapshot(read_existing(path, true), path);
  if (resumed_->fingerprint != fingerprint) {
    refuse(checkpoint_at(path),
           " is of another problem: the points, weights, cost, epsilon, eta or penalties differ");
  }
}

void Checkpointer::save(const Fields& fields) {
  if (!view_) return;
  const Clock::time_point start = Clock::now();
  resumed_.reset();
  Snapshot snapshot{fingerprint_};
  Archive archive(Archive::Way::save, snapshot, *view_);
  fields(archive);
  try {
    if (view_->problem.ranks.rank() == 0)
      StagedFile(settings_.path, encode_snapshot(snapshot)).commit();
  } catch (const Error& error) {
    warn_(text(error.what(), "; the solve goes on, and any earlier checkpoint is intact"));
  }
  last_save_ = Clock::now();
  seconds_to_save_ = std::chrono::duration<double>(last_save_ - start).count();
}

void Checkpointer::save_if_due(const Fields& fields) {
  if (!view_) return;
  const double wait =
      settings_.every_seconds.value_or(std::max(1.0, seconds_to_save_ / kSavingShare));
  const bool due = std::chrono::duration<double>(Clock::now() - last_save_).count() >= wait;
  if (view_->problem.ranks.any(due)) save(fields);
}

void Checkpointer::load(const Fields& fields) {
  if (!resumed_ || !view_) return;
  Archive archive(Archive::Way::load, *resumed_, *view_);
  fields(archive);
}

}  // namespace sower
