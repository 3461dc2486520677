#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "src/run/report.h"

namespace multibeam::run {

// The reports of a run's tasks, appended in any order as they finish. The output is made from it
// at the end. Each record has a checksum, so whatever a crash left half-written is dropped when the
// run resumes. It is locked against other runs. One thread at a time.
class Journal {
 public:
  enum class Start : std::uint8_t { fresh, replace, resume };

  // See identity.h.
  struct Identity {
    std::string text;
    std::string choice;  // see choice.h
    std::function<std::string()> of_version2;
    bool of_filterbanks = false;
  };

  // What must be known of an earlier run before the search that resumes it is planned.
  struct Origin {
    bool is_version2 = false;
    bool is_earlier_release = false;
    std::string choice;
  };

  // With an empty path, the journal is an unnamed temporary file. Throws io::InputError if another
  // run holds it, if it is not the same search's, or if a `fresh` start would lose finished tasks.
  Journal(std::filesystem::path path, const Identity& identity, std::int64_t tasks, Start start);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();  // removes a journal that has nothing to resume

  // Empty if there is no journal.
  static Origin origin_of(const std::filesystem::path& path);

  // Version 3 searched filterbanks by another method and in other blocks. Such a run resumes
  // whatever its cut, and none of its reports are kept.
  [[nodiscard]] bool was_outdated() const { return outdated_; }
  [[nodiscard]] bool has(std::int64_t task) const { return last_parts_[task] != 0; }
  void grow_to(std::int64_t tasks) { last_parts_.resize(tasks); }
  void append(std::string_view report);
  // Makes what was appended survive a power cut, every few seconds. It may run beside append().
  void sync_if_due();
  void read(std::int64_t task, const std::function<void(Report&&)>& take) const;
  // Once the output is whole.
  void discard() { keep_ = false; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void open();
  void load(const Identity& identity, Start start);
  void write_record(std::string_view bytes);
  void index(const Report::Head& head, std::int64_t offset);

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;  // owns the descriptor, which is used unbuffered
  int descriptor_ = -1;
  std::int64_t size_ = 0;
  bool keep_ = false;
  bool outdated_ = false;
  std::chrono::steady_clock::time_point synced_ = std::chrono::steady_clock::now();
  std::vector<std::int64_t> last_parts_;  // offsets by task; 0 until it is done
  std::map<std::int64_t, std::vector<std::int64_t>> earlier_parts_;
};

}  // namespace multibeam::run
