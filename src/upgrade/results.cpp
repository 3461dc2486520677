#include "src/upgrade/results.h"

#include <utility>

#include "io/results/candidates.h"
#include "io/results/results.h"
#include "src/upgrade/origin.h"

namespace multibeam::upgrade {
namespace {

class CompletingReader final : public io::TableReader {
 public:
  explicit CompletingReader(std::unique_ptr<io::TableReader> stored)
      : stored_{std::move(stored)}, facts_{stored_->facts()} {
    for (std::optional<io::Detection>& row : facts_.best) {
      if (row) add_origin(*row, facts_.record);
    }
  }

  [[nodiscard]] const io::TableFacts& facts() const override { return facts_; }

  bool read(io::Detection& row) override {
    if (!stored_->read(row)) return false;
    add_origin(row, facts_.record);
    return true;
  }

 private:
  std::unique_ptr<io::TableReader> stored_;
  io::TableFacts facts_;
};

}  // namespace

std::unique_ptr<io::TableReader> open_results(const std::vector<std::filesystem::path>& paths,
                                              std::vector<std::string>& warnings,
                                              const io::Folders& recording_folders) {
  const bool of_candidates = paths.size() == 1 && io::holds_candidates(paths.front());
  return std::make_unique<CompletingReader>(
      of_candidates ? io::open_candidates(paths.front())
                    : io::open_results(paths, warnings, recording_folders));
}

}  // namespace multibeam::upgrade
