#include "io/hdf5/file.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>

#include "io/error.h"
#include "io/hdf5/links.h"
#include "io/hdf5/values.h"
#include "io/input_file.h"

namespace multibeam::io::hdf5 {
namespace {

void write_all(Dataset dataset, hid_t type, const void* values) {
  const Handle& handle = dataset.handle();
  handle.check(H5Dwrite(handle.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), dataset.name());
  dataset.flush();
}

}  // namespace

std::string Group::path_of(const std::string& member) const {
  if (member.starts_with('/')) return member;
  return name_ + (name_.ends_with('/') ? "" : "/") + member;
}

std::vector<std::string> Group::members() const {
  const auto lock = lock_library();
  std::vector<std::string> names;
  const H5L_iterate_t add = [](hid_t, const char* name, const H5L_info_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return herr_t{0};
  };
  handle_.check(H5Literate(handle_.id(), H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names), name_);
  return names;
}

bool Group::has(const std::string& member) const {
  const auto lock = lock_library();
  return !member.empty() && LinkGuard{handle_}.exists(member);
}

std::optional<Handle> Group::open_member(const std::string& member) const {
  if (!has(member)) return std::nullopt;
  return LinkGuard{handle_}.open(member);
}

std::optional<Group> Group::find_group(const std::string& member) const {
  const auto lock = lock_library();
  auto found = open_member(member);
  if (!found || H5Iget_type(found->id()) != H5I_GROUP) return std::nullopt;
  return Group{std::move(*found), path_of(member)};
}

std::optional<Dataset> Group::find_dataset(const std::string& member) const {
  const auto lock = lock_library();
  auto found = open_member(member);
  if (!found || H5Iget_type(found->id()) != H5I_DATASET) return std::nullopt;
  return Dataset{std::move(*found), path_of(member)};
}

Dataset Group::dataset(const std::string& member) const {
  if (auto found = find_dataset(member)) return std::move(*found);
  refuse_file(handle_.origin().path,
              fmt::format("has no dataset {}; check that it is the right file", path_of(member)));
}

Group Group::create_group(const std::string& member) {
  const auto lock = lock_library();
  const hid_t id = H5Gcreate2(handle_.id(), member.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  return {handle_.own(id, member), path_of(member)};
}

Dataset Group::create_dataset(const std::string& member, Id type,
                              std::span<const std::int64_t> shape,
                              std::span<const std::int64_t> chunk) {
  const auto lock = lock_library();
  const Handle space = make_space(handle_, shape, !chunk.empty());
  const Handle layout = handle_.own(H5Pcreate(H5P_DATASET_CREATE), member);
  // Without time stamps, the same content gives the same bytes.
  layout.check(H5Pset_obj_track_times(layout.id(), false), member);
  if (!chunk.empty()) {
    const std::vector<hsize_t> sizes(chunk.begin(), chunk.end());
    layout.check(H5Pset_chunk(layout.id(), static_cast<int>(sizes.size()), sizes.data()), member);
  }
  const hid_t id = H5Dcreate2(handle_.id(), member.c_str(), type, space.id(), H5P_DEFAULT,
                              layout.id(), H5P_DEFAULT);
  return {handle_.own(id, member), path_of(member)};
}

void Group::write_text(const std::string& member, const std::string& value) {
  const auto lock = lock_library();
  const Handle type = text_type(handle_);
  const char* const letters = value.c_str();
  write_all(create_dataset(member, type.id(), {}), type.id(), static_cast<const void*>(&letters));
}

void Group::write_texts(const std::string& member, std::span<const std::string> values) {
  const auto lock = lock_library();
  const Handle type = text_type(handle_);
  std::vector<const char*> pointers;
  for (const std::string& value : values) pointers.push_back(value.c_str());
  write_all(create_dataset(member, type.id(), std::array{std::ssize(values)}), type.id(),
            static_cast<const void*>(pointers.data()));
}

void Group::write_numbers(const std::string& member, std::span<const double> values) {
  const auto lock = lock_library();
  write_all(create_dataset(member, H5T_NATIVE_DOUBLE, std::array{std::ssize(values)}),
            H5T_NATIVE_DOUBLE, values.data());
}

File File::open(const std::filesystem::path& path, bool allow_outside_links) {
  const InputFile readable{path};  // for its plainer errors
  const auto lock = lock_library();
  const auto origin = std::make_shared<const Origin>(Origin{path, false, allow_outside_links});
  origin->sizes->emplace(path, readable.size());
  const Handle access = file_access(origin);
  return {access.own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()), "it as HDF5"), "/"};
}

File File::create(const OutputFile& output) {
  const auto lock = lock_library();
  const Handle access = file_access(std::make_shared<const Origin>(Origin{output.path(), true}));
  // The 1.8 layout lifts the 64 KiB limit on attributes.
  access.check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V18, H5F_LIBVER_V18), "the file");
  const Handle creation = access.own(H5Pcreate(H5P_FILE_CREATE), "the file");
  creation.check(H5Pset_obj_track_times(creation.id(), false), "the file");
  const hid_t id =
      H5Fcreate(output.temporary_path().c_str(), H5F_ACC_TRUNC, creation.id(), access.id());
  return {access.own(id, "the file"), "/"};
}

void Object::close() {
  const auto lock = lock_library();
  if (handle_.origin().writing) handle_.check(H5Fflush(handle_.id(), H5F_SCOPE_LOCAL), "the file");
  handle_.close();
}

bool is_hdf5(const std::filesystem::path& path) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1A\n";
  try {
    const InputFile file{path};
    for (std::int64_t at = 0; at < file.size(); at = at == 0 ? 512 : 2 * at) {
      if (file.read_up_to(at, signature.size()) == signature) return true;
    }
  } catch (const InputError&) {
    return false;
  }
  return false;
}

}  // namespace multibeam::io::hdf5
