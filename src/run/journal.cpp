#include "src/run/journal.h"

#include <unistd.h>

#include <boost/crc.hpp>
#include <cerrno>
#include <cstring>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/output_file.h"
#include "io/results/fingerprint.h"

namespace multibeam::run {
namespace {

// Then come the identity and the reports, each as a Frame and its bytes. A choice follows the
// identity in its frame, after a zero byte.
constexpr std::string_view signature = "multibeam journal 4\n";
// Their reports lack the later columns, and version 2 has another identity.
constexpr std::string_view signature3 = "multibeam journal 3\n";
constexpr std::string_view signature2 = "multibeam journal 2\n";
constexpr std::chrono::seconds sync_interval{5};

struct Frame {
  std::uint32_t size = 0;
  std::uint32_t checksum = 0;
};

std::uint32_t checksum_of(std::string_view bytes) {
  boost::crc_32_type sum;
  sum.process_bytes(bytes.data(), bytes.size());
  return sum.checksum();
}

std::string_view without_last_line(std::string_view text) {
  return text.substr(0, text.rfind('\n', text.size() - 2) + 1);
}

bool read_at(int descriptor, std::int64_t offset, void* to, std::size_t size) {
  const ssize_t count = ::pread(descriptor, to, size, offset);
  if (count < 0) throw std::system_error{errno, std::generic_category(), "reading the journal"};
  return static_cast<std::size_t>(count) == size;
}

// Nothing if it is cut short or damaged.
std::optional<std::string> record_at(int descriptor, std::int64_t offset) {
  Frame frame;
  if (!read_at(descriptor, offset, &frame, sizeof frame)) return std::nullopt;
  if (frame.size == 0 || frame.size > ::lseek(descriptor, 0, SEEK_END) - offset)
    return std::nullopt;
  std::string bytes(frame.size, 0);
  if (!read_at(descriptor, offset + std::int64_t{sizeof frame}, bytes.data(), bytes.size()) ||
      checksum_of(bytes) != frame.checksum) {
    return std::nullopt;
  }
  return bytes;
}

// Shorter if the file is.
std::string signature_in(int descriptor) {
  std::string start(std::min<std::size_t>(signature.size(), ::lseek(descriptor, 0, SEEK_END)), 0);
  read_at(descriptor, 0, start.data(), start.size());
  return start;
}

void write_at(int descriptor, std::int64_t offset, std::string_view bytes,
              const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) io::fail_writing(path.empty() ? "a temporary file" : path, errno);
    bytes.remove_prefix(count);
    offset += count;
  }
}

}  // namespace

Journal::Journal(std::filesystem::path path, const Identity& identity, std::int64_t tasks,
                 Start start)
    : path_{std::move(path)}, last_parts_(tasks) {
  open();
  if (start != Start::replace) load(identity, start);
  if (!keep_) size_ = 0;
  if (::ftruncate(descriptor_, size_) != 0) io::fail_writing(path_, errno);
  if (keep_) return;
  try {
    write_at(descriptor_, 0, signature, path_);
    size_ = signature.size();
    write_record(identity.choice.empty() ? identity.text : identity.text + '\0' + identity.choice);
  } catch (const io::MachineError&) {
    if (!path_.empty()) ::unlink(path_.c_str());
    throw;
  }
}

Journal::~Journal() {
  if (!keep_ && !path_.empty()) ::unlink(path_.c_str());
}

Journal::Origin Journal::origin_of(const std::filesystem::path& path) {
  std::error_code missing;
  const std::unique_ptr<std::FILE, Close> file{
      is_regular_file(path, missing) ? std::fopen(path.c_str(), "re") : nullptr};
  if (!file) return {};
  const std::string first = record_at(::fileno(file.get()), signature.size()).value_or("");
  const std::size_t zero = first.find('\0');
  const std::string start = signature_in(::fileno(file.get()));
  return {start == signature2, start == signature2 || start == signature3,
          zero == std::string::npos ? "" : first.substr(zero + 1)};
}

void Journal::open() {
  if (path_.empty()) {
    file_.reset(std::tmpfile());
    if (!file_) io::fail_writing("a temporary file", errno);
    descriptor_ = ::fileno(file_.get());
    return;
  }
  descriptor_ = io::open_locked(path_, path_);
  file_.reset(::fdopen(descriptor_, "r+"));
  if (!file_) io::fail_writing(path_, errno);
}

void Journal::load(const Identity& identity, Start start) {
  const std::string start_of_file = signature_in(descriptor_);
  const bool version2 = start_of_file == signature2;
  const bool version3 = start_of_file == signature3;
  // A power cut can leave zeros where nothing had reached the disk.
  if (!version2 && !version3 && !signature.starts_with(start_of_file) &&
      start_of_file.front() != 0) {
    io::refuse_file(
        path_, "is not a journal that this version can read; add `overwrite=true` to replace it");
  }
  std::optional<std::string> earlier_identity = record_at(descriptor_, signature.size());
  if (!earlier_identity) return;
  auto offset =
      static_cast<std::int64_t>(signature.size() + sizeof(Frame) + earlier_identity->size());
  earlier_identity = earlier_identity->substr(0, earlier_identity->find('\0'));
  outdated_ = version3 && identity.of_filterbanks && start == Start::resume;
  std::string change;
  if (version2) {
    // Its first line is the program's version, and a later release resumes the run.
    change = io::change_between(earlier_identity->substr(earlier_identity->find('\n') + 1),
                                identity.of_version2());
  } else if (outdated_) {
    change =
        io::change_between(without_last_line(*earlier_identity), without_last_line(identity.text));
  } else {
    change = io::change_between(*earlier_identity, identity.text);
  }
  if (start == Start::resume && !change.empty()) {
    io::refuse_file(
        path_, "cannot be resumed, because " + change +
                   "; undo that, or start again with `overwrite=true` in place of `resume=true`");
  }
  if (start == Start::fresh && record_at(descriptor_, offset)) {
    io::refuse_file(path_,
                    "holds an unfinished run; add `resume=true` to carry on, or `overwrite=true` "
                    "to start again");
  }
  if (outdated_) return;
  while (const std::optional<std::string> report = record_at(descriptor_, offset)) {
    const Report::Head head = decode_head(*report);
    // What could not be read then may be readable now.
    if (!head.damaged) index(head, offset);
    offset += static_cast<std::int64_t>(sizeof(Frame) + report->size());
  }
  size_ = offset;
}

void Journal::write_record(std::string_view bytes) {
  const Frame frame{static_cast<std::uint32_t>(bytes.size()), checksum_of(bytes)};
  std::string record(sizeof frame, 0);
  std::memcpy(record.data(), &frame, sizeof frame);
  record += bytes;
  write_at(descriptor_, size_, record, path_);
  size_ += std::ssize(record);
}

void Journal::index(const Report::Head& head, std::int64_t offset) {
  // A task that was interrupted starts again from its first part.
  if (head.part == 0) earlier_parts_.erase(head.task);
  if (head.last) {
    last_parts_.at(head.task) = offset;
    keep_ = true;
  } else {
    earlier_parts_[head.task].push_back(offset);
  }
}

void Journal::append(std::string_view report) {
  const std::int64_t offset = size_;
  write_record(report);
  index(decode_head(report), offset);
}

void Journal::sync_if_due() {
  if (path_.empty() || std::chrono::steady_clock::now() - synced_ < sync_interval) return;
  if (::fdatasync(descriptor_) != 0 && errno != EINVAL) io::fail_writing(path_, errno);
  synced_ = std::chrono::steady_clock::now();
}

void Journal::read(std::int64_t task, const std::function<void(Report&&)>& take) const {
  const auto earlier = earlier_parts_.find(task);
  std::vector<std::int64_t> offsets;
  if (earlier != earlier_parts_.end()) offsets = earlier->second;
  offsets.push_back(last_parts_[task]);
  for (const std::int64_t offset : offsets) {
    const std::optional<std::string> report = record_at(descriptor_, offset);
    if (!report) {
      throw io::MachineError{path_.string() + ": was damaged during the run; check the disk"};
    }
    take(decode_report(*report));
  }
}

}  // namespace multibeam::run
