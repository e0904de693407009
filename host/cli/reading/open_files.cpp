#include "host/cli/reading/open_files.hpp"

#include "host/core/text.hpp"
#include "host/io/npy.hpp"

namespace sower::cli {

FileHandle OpenFiles::open(const std::string& path) {
  FileHandle& file = files_[path];
  if (file) return file;
  if (path == "-" && arguments_.ranks().several())
    refuse("several ranks cannot all read standard input; give a file");
  file = std::make_shared<const InputFile>(path, arguments_.hints, arguments_.image_as);
  if (file->table() != nullptr) {
    for (const std::string& remark : file->table()->remarks())
      console_.warn(file->name() + ": " + remark);
  }
  return file;
}

FileHandle OpenFiles::open_shard(const std::string& path) {
  const RankGroup ranks = arguments_.ranks();
  if (!ranks.several() || arguments_.command == Command::barycenter || !io::NpyRows::can_read(path))
    return open(path);
  note(path);
  FileHandle& file = shards_[path];
  if (!file) file = std::make_shared<const InputFile>(path, ranks);
  return file;
}

std::vector<std::string> OpenFiles::paths() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const auto& [path, file] : files_) paths.push_back(path);
  return paths;
}

}  // namespace sower::cli
