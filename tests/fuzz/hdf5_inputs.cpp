#include "tests/fuzz/hdf5_inputs.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <map>

#include "io/hdf5/file.h"
#include "io/hdf5/values.h"
#include "io/recordings/native_layout.h"
#include "io/text.h"

namespace multibeam::fuzz {
namespace {

namespace fs = std::filesystem;
namespace hdf5 = io::hdf5;

// The input is lines of "OBJECT KEY=VALUE,VALUE,...".
class Script {
 public:
  explicit Script(std::string_view input) {
    for (const std::string_view line : io::split(input, '\n')) {
      const std::size_t space = line.find(' ');
      const std::size_t equals = line.find('=', space);
      if (equals == std::string_view::npos || line.find('\0') != std::string_view::npos) continue;
      objects_[std::string{line.substr(0, space)}][line.substr(space + 1, equals - space - 1)] =
          line.substr(equals + 1);
    }
  }

  std::vector<double> numbers(std::string_view object, std::string_view key) {
    std::vector<double> values;
    for (const std::string_view part : io::split(objects_[std::string{object}][key], ',')) {
      if (!part.empty()) values.push_back(std::strtod(std::string{part}.c_str(), nullptr));
    }
    return values;
  }

  void set_attributes(std::string_view name, hdf5::Object& object) {
    for (const auto& [key, value] : objects_[std::string{name}]) {
      if (key.empty() || value.empty()) continue;
      if (value.find(',') == std::string_view::npos) {
        object.set_text(std::string{key}, std::string{value});
      } else if (const std::vector<double> values = numbers(name, key); !values.empty()) {
        object.set_numbers(std::string{key}, values);
      }
    }
  }

  // Nothing is written to it, so a chunked dataset of any size is a small file.
  void add_samples(std::string_view name, hdf5::Group& group, const std::string& member) {
    std::vector<std::int64_t> shape;
    for (const double size : numbers(name, "shape")) {
      if (shape.size() < 6)
        shape.push_back(size >= 1 && size < 0x1p60 ? static_cast<std::int64_t>(size) : 1);
    }
    const std::array components{H5T_NATIVE_FLOAT, H5T_STD_I16BE, H5T_STD_U8LE, H5T_IEEE_F64BE};
    const std::string_view choice = objects_[std::string{name}]["type"];
    const hid_t component = components.at(choice.size() % components.size());
    const std::size_t bytes = H5Tget_size(component);
    const hdf5::Handle pair = group.handle().own(H5Tcreate(H5T_COMPOUND, 2 * bytes), member);
    H5Tinsert(pair.id(), choice.starts_with('q') ? "q" : "r", 0, component);
    H5Tinsert(pair.id(), "i", bytes, component);
    hdf5::Dataset samples =
        group.create_dataset(member, choice.starts_with('r') ? component : pair.id(), shape,
                             std::vector<std::int64_t>(shape.size(), 1));
    set_attributes(name, samples);
  }

  void add_numbers(std::string_view object, std::string_view key, hdf5::Group& group) {
    const std::vector<double> values = numbers(object, key);
    if (!values.empty()) group.write_numbers(std::string{key}, values);
  }

  // Its values repeat until they fill its shape.
  void add_array(std::string_view name, hdf5::Group& group, hdf5::Id type, int parts) {
    std::vector<std::int64_t> shape;
    std::size_t count = parts;
    for (const double size : numbers(name, "shape")) {
      if (shape.size() < 4) count *= shape.emplace_back(size >= 0 && size < 9 ? size : 1);
    }
    std::vector<double> values = numbers(name, "values");
    if (values.empty()) return;
    std::vector<float> filled(count + 1);
    for (std::size_t at = 0; at < count; ++at) filled[at] = values[at % values.size()];
    group.create_dataset(std::string{name}, type, shape)
        .write(type, std::vector<std::int64_t>(shape.size()), shape, filled.data());
  }

 private:
  std::map<std::string, std::map<std::string_view, std::string_view>> objects_;
};

void write_file(const fs::path& path, const std::function<void(hdf5::Group&)>& fill) {
  fs::create_directories(path.parent_path());
  io::OutputFile output{path, true};
  auto file = hdf5::File::create(output);
  fill(file);
  file.close();
  output.commit();
}

}  // namespace

void write_native_recording(std::string_view input, const fs::path& path) {
  Script script{input};
  write_file(path, [&](hdf5::Group& root) {
    script.set_attributes("root", root);
    script.add_samples("samples", root,
                       script.numbers("root", "rename").empty() ? "samples" : "iq");
    hdf5::Group beams = root.create_group("beams");
    for (const std::string_view key : {"name", "ra_deg", "dec_deg"})
      script.add_numbers("beams", key, beams);
    const std::vector<double> cells = script.numbers("segments", "rows");
    hdf5::TableWriter table{root, "segments", io::segment_layout()};
    for (std::size_t i = 0; i + 2 < cells.size(); i += 3) {
      const io::Segment row{std::abs(cells[i]) < 0x1p63 ? static_cast<std::int64_t>(cells[i]) : 0,
                            cells[i + 1], cells[i + 2]};
      table.append(&row, 1);
    }
  });
}

void write_hdf5_filterbank(std::string_view input, const fs::path& path) {
  Script script{input};
  write_file(path, [&](hdf5::Group& root) {
    root.set_text("CLASS", "FILTERBANK");
    script.add_samples("data", root, "data");
  });
}

void write_beam_recipe(std::string_view input, const fs::path& path) {
  Script script{input};
  write_file(path, [&](hdf5::Group& root) {
    hdf5::Group group = root.create_group("delayinfo");
    script.add_array("delays", group, H5T_NATIVE_FLOAT, 1);
    for (const std::string_view key : {"time_array", "dut1"})
      script.add_numbers("recipe", key, group);
    group = root.create_group("calinfo");
    script.add_array("cal_all", group, hdf5::complex_type(root.handle()).id(), 2);
    group = root.create_group("obsinfo");
    for (const std::string_view key : {"freq_array", "phase_center_ra", "phase_center_dec"})
      script.add_numbers("recipe", key, group);
    group = root.create_group("telinfo");
    script.add_array("antenna_positions", group, H5T_NATIVE_FLOAT, 1);
    group.write_text("antenna_position_frame", input.size() % 2 == 0 ? "enu" : "xyz");
    for (const std::string_view key : {"latitude", "longitude"})
      script.add_numbers("recipe", key, group);
    group = root.create_group("beaminfo");
    for (const std::string_view key : {"ras", "decs", "src_names"})
      script.add_numbers("recipe", key, group);
  });
}

void write_digital_rf_channel(std::string_view input, const fs::path& folder) {
  Script script{input};
  write_file(folder / "drf_properties.h5",
             [&](hdf5::Group& root) { script.set_attributes("properties", root); });
  for (const std::string_view name : {"1", "2", "4"}) {
    write_file(folder / "hour" / fmt::format("rf@{}.000.h5", name), [&](hdf5::Group& root) {
      script.add_samples(name, root, "rf_data");
      script.add_numbers(name, "rf_data_index", root);
    });
  }
  write_file(folder / "metadata/dmd_properties.h5",
             [&](hdf5::Group& root) { script.set_attributes("metadata", root); });
  write_file(folder / "metadata/hour/metadata@0.h5", [&](hdf5::Group& root) {
    for (const std::string index : {"0", "15", "41"}) {
      hdf5::Group record = root.create_group(index);
      script.add_numbers("at" + index, "center_frequencies", record);
    }
  });
}

}  // namespace multibeam::fuzz
