#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "io/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace multibeam::survey {

// SQL's NULL is NaN.
using Value = std::variant<double, std::int64_t, std::string>;
using Values = std::vector<Value>;

double number_of(const Value& value);
std::string text_of(const Value& value);  // empty for NULL

// An SQLite file. Users' text reaches it only as the values of parameters. Failures throw
// io::MachineError. Its SQL has the function separation_deg(ra, dec, ra, dec).
class Database {
 public:
  struct Damaged : io::MachineError {
    using io::MachineError::MachineError;
  };

  explicit Database(std::filesystem::path path);

  void run_script(const std::string& statements);
  // Calls `take`, if it is set, for each row. That must not run the same statement.
  void run(const std::string& statement, const Values& parameters = {},
           const std::function<void(const Values&)>& take = {});
  std::vector<Values> rows(const std::string& statement, const Values& parameters = {});
  [[nodiscard]] std::vector<std::string> column_names(const std::string& statement);

  // Waits for any other writer. If `work` throws, nothing of it stays.
  void transact(const std::function<void()>& work);

 private:
  void check(int status) const;
  sqlite3_stmt* prepared(const std::string& statement);

  std::filesystem::path path_;
  std::shared_ptr<sqlite3> connection_;
  std::map<std::string, std::shared_ptr<sqlite3_stmt>> statements_;
};

}  // namespace multibeam::survey
