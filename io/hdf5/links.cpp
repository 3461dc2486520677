#include "io/hdf5/links.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>
#include <climits>
#include <functional>
#include <numeric>

#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr int deepest_virtual_nesting = 4;
constexpr std::size_t chunk_cache_slots = 10007;

using NameBuffer = std::array<char, PATH_MAX + 1>;

// Where the library will find the file that `parent` calls `named`.
fs::path checked_target(const Origin& origin, const fs::path& parent, const fs::path& named) {
  std::error_code error;
  fs::path target = parent.parent_path() / named;
  if (named.is_absolute() && !fs::exists(named, error)) {
    target = parent.parent_path() / named.filename();
  }
  if (!origin.allow_outside_links) require_inside_folder(origin.path, target);
  if (!fs::is_regular_file(target, error)) {
    refuse_file(origin.path, fmt::format("refers to {}, which is missing; put that file beside it",
                                         in_quotes(named.string())));
  }
  origin.sizes->emplace(target, fs::file_size(target, error));
  return target;
}

void set_chunk_cache(const Handle& access, std::size_t bytes) {
  // With a last argument of 1, a chunk that was read only in part would never leave the cache.
  access.check(H5Pset_chunk_cache(access.id(), chunk_cache_slots, bytes, 0), "the file");
}

}  // namespace

std::vector<std::int64_t> chunk_shape_of(const Handle& dataset) {
  const Handle layout = dataset.own(H5Dget_create_plist(dataset.id()), "a dataset's layout");
  if (H5Pget_layout(layout.id()) != H5D_CHUNKED) return {};
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = layout.check(H5Pget_chunk(layout.id(), H5S_MAX_RANK, sizes.data()), "a chunk");
  return {sizes.begin(), sizes.begin() + rank};
}

std::size_t filtered_chunk_bytes(const Handle& dataset) {
  const Handle layout = dataset.own(H5Dget_create_plist(dataset.id()), "a dataset's layout");
  const std::vector<std::int64_t> shape = chunk_shape_of(dataset);
  if (shape.empty() || H5Pget_nfilters(layout.id()) <= 0) return 0;
  const Handle type = dataset.own(H5Dget_type(dataset.id()), "a dataset's type");
  return std::accumulate(shape.begin(), shape.end(), H5Tget_size(type.id()), std::multiplies{});
}

LinkGuard::LinkGuard(const Handle& location)
    : location_{location}, access_{location.own(H5Pcreate(H5P_DATASET_ACCESS), "the file")} {
  const H5L_elink_traverse_t check_link = [](const char* parent, const char*, const char* named,
                                             const char*, unsigned*, hid_t, void* guard) -> herr_t {
    auto& self = *static_cast<LinkGuard*>(guard);
    try {
      checked_target(self.location_.origin(), parent, named);
      return 0;
    } catch (...) {
      self.refusal_ = std::current_exception();
      return -1;
    }
  };
  access_.check(H5Pset_elink_cb(access_.id(), check_link, this), "the file");
  access_.check(H5Pset_efile_prefix(access_.id(), "${ORIGIN}"), "the file");
  set_chunk_cache(access_, chunk_cache_bytes);
}

void LinkGuard::rethrow_refusal() const {
  if (refusal_) std::rethrow_exception(refusal_);
}

bool LinkGuard::exists(const std::string& path) {
  std::string so_far = path.starts_with('/') ? "" : ".";
  for (const fs::path& part : fs::path{path}.relative_path()) {
    so_far += "/" + part.string();
    const htri_t found = H5Lexists(location_.id(), so_far.c_str(), access_.id());
    rethrow_refusal();
    if (location_.check(found, path) == 0) return false;
  }
  return true;
}

// Recursion ends at deepest_virtual_nesting.
Handle LinkGuard::open(const std::string& path, int depth) {
  // H5Oopen would take a dataset too, but without the cache size and the prefix.
  hid_t id = H5Dopen2(location_.id(), path.c_str(), access_.id());
  if (id < 0 && !refusal_) id = H5Oopen(location_.id(), path.c_str(), access_.id());
  rethrow_refusal();
  Handle object = location_.own(id, path);
  if (H5Iget_type(id) != H5I_DATASET) return object;
  check_sources(object, depth);
  // A compressed chunk that does not fit in the cache would be unpacked again for each read.
  const std::size_t chunk_bytes = filtered_chunk_bytes(object);
  if (chunk_bytes <= chunk_cache_bytes) return object;
  object.close();
  set_chunk_cache(access_, chunk_bytes);
  return location_.own(H5Dopen2(location_.id(), path.c_str(), access_.id()), path);
}

void LinkGuard::check_sources(const Handle& dataset, int depth) const {
  const Origin& origin = dataset.origin();
  constexpr std::string_view subject = "where a dataset is stored";
  const Handle layout = dataset.own(H5Dget_create_plist(dataset.id()), subject);
  NameBuffer name{};
  dataset.check(H5Fget_name(dataset.id(), name.data(), PATH_MAX), subject);
  const fs::path parent = name.data();

  const int raw_files = layout.check(H5Pget_external_count(layout.id()), subject);
  for (int i = 0; i < raw_files; ++i) {
    layout.check(H5Pget_external(layout.id(), i, PATH_MAX, name.data(), nullptr, nullptr), subject);
    checked_target(origin, parent, name.data());
  }

  if (H5Pget_layout(layout.id()) != H5D_VIRTUAL) return;
  if (depth == deepest_virtual_nesting) {
    refuse_file(origin.path, "has virtual datasets nested too deeply; save a plain copy");
  }
  std::size_t sources = 0;
  layout.check(H5Pget_virtual_count(layout.id(), &sources), subject);
  for (std::size_t i = 0; i < sources; ++i) {
    layout.check(H5Pget_virtual_filename(layout.id(), i, name.data(), PATH_MAX), subject);
    const std::string named = name.data();
    layout.check(H5Pget_virtual_dsetname(layout.id(), i, name.data(), PATH_MAX), subject);
    const std::string source_name = name.data();
    if ((named + source_name).find('%') != std::string::npos) {
      if (origin.allow_outside_links) continue;
      refuse_file(origin.path,
                  "has a virtual dataset that names its sources by a pattern; add "
                  "`allow_outside_links=true` if you trust it");
    }
    const fs::path source = named == "." ? parent : checked_target(origin, parent, named);
    const Handle file = dataset.own(
        H5Fopen(source.c_str(), H5F_ACC_RDONLY, file_access(std::make_shared<Origin>(origin)).id()),
        named);
    LinkGuard{file}.open(source_name, depth + 1).close();
  }
}

Handle file_access(const std::shared_ptr<const Origin>& origin) {
  Handle access{H5Pcreate(H5P_FILE_ACCESS), origin, "the file"};
  access.check(H5Pset_file_locking(access.id(), false, true), "the file");
  return access;
}

}  // namespace multibeam::io::hdf5
