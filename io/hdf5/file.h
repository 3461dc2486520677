#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/hdf5/handle.h"
#include "io/output_file.h"

// Any thread may use these. A failure throws InputError when reading, MachineError when writing.
namespace multibeam::io::hdf5 {

// A group or a dataset. Attributes are read however they were stored: as scalars or arrays, of any
// number type or as strings. An absent one gives nothing.
class Object {
 public:
  Object(Handle handle, std::string name) : handle_{std::move(handle)}, name_{std::move(name)} {}

  [[nodiscard]] const Handle& handle() const { return handle_; }
  [[nodiscard]] const std::string& name() const { return name_; }  // such as "/beams/name"

  [[nodiscard]] bool has_attribute(const std::string& key) const;
  [[nodiscard]] std::optional<std::string> text_attribute(const std::string& key) const;
  [[nodiscard]] std::vector<std::string> texts_attribute(const std::string& key) const;
  [[nodiscard]] std::optional<double> number_attribute(const std::string& key) const;
  [[nodiscard]] std::optional<std::int64_t> integer_attribute(const std::string& key) const;

  void set_text(const std::string& key, const std::string& value);
  void set_number(const std::string& key, double value);
  void set_numbers(const std::string& key, std::span<const double> values);
  void set_integer(const std::string& key, std::int64_t value);

  // Unlike the destructor, reports a failure to write what was cached.
  void close();

 protected:
  Handle handle_;
  std::string name_;
};

class Dataset : public Object {
 public:
  using Object::Object;

  [[nodiscard]] std::vector<std::int64_t> shape() const;
  [[nodiscard]] std::vector<std::int64_t> chunk_shape() const;  // empty unless it has chunks
  // The most memory that the library takes to read it.
  [[nodiscard]] std::int64_t reading_bytes() const;
  // Everything that it holds, so not for samples.
  [[nodiscard]] std::vector<double> numbers() const;
  [[nodiscard]] std::vector<std::int64_t> integers() const;
  [[nodiscard]] std::vector<std::string> texts() const;

  // The box of size `count` at `start`, as elements of `memory_type`.
  void read(Id memory_type, std::span<const std::int64_t> start,
            std::span<const std::int64_t> count, void* out) const;
  void write(Id memory_type, std::span<const std::int64_t> start,
             std::span<const std::int64_t> count, const void* values);
  // Writes what is cached. The destructor does so too, but cannot report a failure.
  void flush();
};

// A `member` is a name in the group, or a path from it.
class Group : public Object {
 public:
  using Object::Object;

  [[nodiscard]] std::vector<std::string> members() const;
  [[nodiscard]] bool has(const std::string& member) const;
  [[nodiscard]] std::optional<Group> find_group(const std::string& member) const;
  [[nodiscard]] std::optional<Dataset> find_dataset(const std::string& member) const;
  [[nodiscard]] Dataset dataset(const std::string& member) const;

  Group create_group(const std::string& member);
  // With a `chunk` shape, the first dimension can grow.
  Dataset create_dataset(const std::string& member, Id type, std::span<const std::int64_t> shape,
                         std::span<const std::int64_t> chunk = {});
  void write_text(const std::string& member, const std::string& value);  // a scalar dataset
  void write_texts(const std::string& member, std::span<const std::string> values);
  void write_numbers(const std::string& member, std::span<const double> values);

 private:
  [[nodiscard]] std::string path_of(const std::string& member) const;
  [[nodiscard]] std::optional<Handle> open_member(const std::string& member) const;
};

// A file, as its root group.
class File : public Group {
 public:
  // Links, virtual datasets and external storage must stay inside the file's folder unless allowed.
  static File open(const std::filesystem::path& path, bool allow_outside_links = false);
  // Writes the output's temporary file. Drop its groups, datasets and tables, close(), then commit.
  static File create(const OutputFile& output);

 private:
  using Group::Group;
};

// By its signature, which may follow a user block, as in MATLAB's files. False if it is unreadable.
bool is_hdf5(const std::filesystem::path& path);

}  // namespace multibeam::io::hdf5
