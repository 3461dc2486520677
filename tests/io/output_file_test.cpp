#include "io/output_file.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <cstddef>

#include "io/error.h"
#include "io/hdf5/table.h"
#include "io/protected_files.h"
#include "io/recordings/native_writer.h"
#include "io/text.h"
#include "tests/support/paths.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

void save(const fs::path& path, std::string_view text) {
  OutputFile file{path, true};
  file.write(text);
  file.commit();
}

std::ptrdiff_t files_in(const test::ScratchDir& folder) {
  return std::distance(fs::directory_iterator{folder.path()}, {});
}

// While it lives, no file can grow past 4 KiB.
class FullDisk {
 public:
  FullDisk() : handler_{std::signal(SIGXFSZ, SIG_IGN)} {
    getrlimit(RLIMIT_FSIZE, &limit_);
    const rlimit small{4096, limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &limit_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit limit_{};
};

TEST(OutputFile, AppearsWholeOrLeavesTheOldFile) {
  const test::ScratchDir folder;
  save(folder / "out", "old");
  {
    OutputFile dropped{folder / "out", true};
    dropped.write(std::string(1 << 20, 'x'));
  }
  EXPECT_EQ(read_text_file(folder / "out"), "old");
  EXPECT_EQ(files_in(folder), 1);
  save(folder / ".out.partial", "left by a run that was killed");
  save(folder / "out", "new");
  EXPECT_EQ(read_text_file(folder / "out"), "new");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(OutputFile, WritesThroughASymbolicLink) {
  const test::ScratchDir folder;
  save(folder / "out", "old");
  fs::create_symlink("out", folder / "link");
  save(folder / "link", "new");
  EXPECT_EQ(read_text_file(folder / "out"), "new");
}

TEST(OutputFile, SparesAProtectedFileUnderAnyNameWhileItIsProtected) {
  const test::ScratchDir folder;
  save(folder / "in", "old");
  fs::create_symlink("in", folder / "link");
  fs::create_hard_link(folder / "in", folder / ".out.partial");
  {
    const ProtectedFiles outer{{folder / "in"}};
    const ProtectedFiles inner;
    for (const char* name : {"in", "link", "out"}) {
      EXPECT_THROW(save(folder / name, "new"), InputError) << name;
    }
    EXPECT_EQ(read_text_file(folder / "in"), "old");
  }
  save(folder / "in", "new");
  EXPECT_EQ(read_text_file(folder / "in"), "new");
}

TEST(OutputFile, RefusesEarly) {
  const test::ScratchDir folder;
  save(folder / "old", "old");
  const OutputFile busy{folder / "busy", false};
  for (const auto& refused : {std::pair{"old", "`overwrite=true`"},
                              {"busy", "another run"},
                              {"absent/out", "does not exist"},
                              {".", "is a folder"}}) {
    EXPECT_THAT([&] { OutputFile(folder / refused.first, false); },
                ThrowsMessage<InputError>(HasSubstr(refused.second)));
  }
  EXPECT_TRUE(fs::exists(busy.temporary_path()));
}

TEST(OutputFile, AFullDiskIsTheMachinesFaultAndLosesNothing) {
  const test::ScratchDir folder;
  save(folder / "out", "old");
  const auto write_text = [&] { save(folder / "out", std::string(5000, 'x')); };
  const auto write_hdf5 = [&] {
    NativeWriter writer{
        folder / "out",
        {.sample_rate_hz = 1, .center_frequency_hz = {0}, .beams = {Beam{}}, .samples = 5000},
        true};
    writer.write({}, 0, std::vector<Sample>(5000));
    writer.finish();
  };
  {
    const FullDisk full;
    EXPECT_THAT(write_text, ThrowsMessage<MachineError>(HasSubstr("disk is full")));
    EXPECT_THAT(write_hdf5, ThrowsMessage<MachineError>(HasSubstr("disk is full")));
  }
  EXPECT_EQ(read_text_file(folder / "out"), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(Hdf5Table, MatchesColumnsByNameAndLeavesOtherMembers) {
  struct Row {
    std::int32_t count;
    double absent;
    double value;
  };
  using Type = hdf5::Column::Type;
  hdf5::RowLayout layout{sizeof(Row),
                         {{"count", Type::int32, offsetof(Row, count)},
                          {"value", Type::float64, offsetof(Row, value)}}};
  const test::ScratchDir folder;
  OutputFile output{folder / "a.h5", false};
  auto file = hdf5::File::create(output);
  {
    hdf5::TableWriter table{file, "table", layout};
    for (const Row row : {Row{1, 0, 0.5}, Row{2, 0, 2.5}}) table.append(&row, 1);
  }
  file.close();
  output.commit();

  layout.columns.push_back({"absent", Type::float64, offsetof(Row, absent)});
  const hdf5::TableReader table{hdf5::File::open(folder / "a.h5").dataset("table"), layout};
  Row row{0, 7, 0};
  table.read(1, 1, &row);
  EXPECT_EQ(table.rows(), 2);
  EXPECT_FALSE(table.has_column("absent"));
  EXPECT_THAT(row, testing::FieldsAre(2, 7, 2.5));
}

}  // namespace
}  // namespace multibeam::io
