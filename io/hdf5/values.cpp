#include "io/hdf5/values.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>

#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io::hdf5 {
namespace {

class Values {
 public:
  Values(const Handle& source, const std::string& subject)
      : source_{source},
        subject_{subject},
        is_attribute_{H5Iget_type(source.id()) == H5I_ATTR},
        type_{source.own((is_attribute_ ? H5Aget_type : H5Dget_type)(source.id()), subject)} {
    const Handle space =
        source.own((is_attribute_ ? H5Aget_space : H5Dget_space)(source.id()), subject);
    count_ = source.check(H5Sget_simple_extent_npoints(space.id()), subject);
    if (count_ > most_metadata_bytes / std::max(H5Tget_size(type_.id()), sizeof(double))) {
      refuse(fmt::format("is larger than the limit of {}", size_text(most_metadata_bytes)));
    }
  }

  [[nodiscard]] H5T_class_t type_class() const { return H5Tget_class(type_.id()); }

  template <class Number>
  [[nodiscard]] std::vector<Number> numbers(hid_t memory_type) const {
    if (type_class() != H5T_INTEGER && type_class() != H5T_FLOAT && type_class() != H5T_ENUM) {
      refuse("holds neither numbers nor text");
    }
    std::vector<Number> values(count_);
    read(memory_type, values.data());
    return values;
  }

  [[nodiscard]] std::vector<std::string> strings() const {
    std::vector<std::string> texts;
    if (H5Tis_variable_str(type_.id()) > 0) {
      std::vector<char*> pointers(count_);
      read(type_.id(), static_cast<void*>(pointers.data()));
      for (char* pointer : pointers) {
        texts.emplace_back(pointer != nullptr ? pointer : "");
        H5free_memory(pointer);
      }
      return texts;
    }
    const std::size_t width = H5Tget_size(type_.id());
    std::string letters(count_ * width, '\0');
    read(type_.id(), letters.data());
    for (std::size_t i = 0; i < count_; ++i) {
      const std::string_view cell = std::string_view{letters}.substr(i * width, width);
      texts.emplace_back(cell.substr(0, cell.find('\0')));
    }
    return texts;
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    refuse_file(source_.origin().path, fmt::format("{} {}; correct it", subject_, problem));
  }

 private:
  void read(hid_t memory_type, void* out) const {
    if (count_ == 0) return;
    source_.check(is_attribute_
                      ? H5Aread(source_.id(), memory_type, out)
                      : H5Dread(source_.id(), memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out),
                  subject_);
  }

  const Handle& source_;
  const std::string& subject_;
  bool is_attribute_;
  Handle type_;
  std::size_t count_ = 0;
};

}  // namespace

std::vector<double> read_numbers(const Handle& source, const std::string& subject) {
  const Values values{source, subject};
  if (values.type_class() != H5T_STRING) return values.numbers<double>(H5T_NATIVE_DOUBLE);
  std::vector<double> numbers;
  for (const std::string& text : values.strings()) {
    const auto number = to_number(text);
    if (!number) values.refuse(fmt::format("is {}, not a number", in_quotes(text)));
    numbers.push_back(*number);
  }
  return numbers;
}

std::vector<std::int64_t> read_integers(const Handle& source, const std::string& subject) {
  return Values{source, subject}.numbers<std::int64_t>(H5T_NATIVE_INT64);
}

std::vector<std::string> read_texts(const Handle& source, const std::string& subject) {
  const Values values{source, subject};
  if (values.type_class() == H5T_STRING) return values.strings();
  std::vector<std::string> texts;
  const auto add_all = [&](const auto& numbers) {
    for (const auto number : numbers) texts.push_back(fmt::format("{}", number));
  };
  if (values.type_class() == H5T_INTEGER) {
    add_all(values.numbers<std::int64_t>(H5T_NATIVE_INT64));
  } else {
    add_all(values.numbers<double>(H5T_NATIVE_DOUBLE));
  }
  return texts;
}

Handle text_type(const Handle& owner) {
  Handle type = owner.own(H5Tcopy(H5T_C_S1), "a text");
  type.check(H5Tset_size(type.id(), H5T_VARIABLE), "a text");
  type.check(H5Tset_cset(type.id(), H5T_CSET_UTF8), "a text");
  return type;
}

Handle complex_type(const Handle& owner) {
  const auto lock = lock_library();
  Handle type = owner.own(H5Tcreate(H5T_COMPOUND, 2 * sizeof(float)), "the complex type");
  type.check(H5Tinsert(type.id(), "r", 0, H5T_NATIVE_FLOAT), "the complex type");
  type.check(H5Tinsert(type.id(), "i", sizeof(float), H5T_NATIVE_FLOAT), "the complex type");
  return type;
}

Handle make_space(const Handle& owner, std::span<const std::int64_t> shape, bool can_grow) {
  if (shape.empty()) return owner.own(H5Screate(H5S_SCALAR), "a shape");
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  std::vector<hsize_t> limits = sizes;
  if (can_grow) limits.front() = H5S_UNLIMITED;
  return owner.own(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), limits.data()),
                   "a shape");
}

}  // namespace multibeam::io::hdf5
