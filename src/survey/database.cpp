#include "src/survey/database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cmath>

#include "src/scans/targets.h"

namespace multibeam::survey {
namespace {

void sql_separation(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const auto angle = [&](int index) {
    return sqlite3_value_type(arguments[index]) == SQLITE_NULL
               ? io::not_applicable
               : sqlite3_value_double(arguments[index]);
  };
  sqlite3_result_double(context, scans::separation_deg({angle(0), angle(1)}, {angle(2), angle(3)}));
}

int bind_value(sqlite3_stmt* statement, int place, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value))
    return sqlite3_bind_text64(statement, place, text->data(), text->size(), nullptr, SQLITE_UTF8);
  if (const auto* whole = std::get_if<std::int64_t>(&value))
    return sqlite3_bind_int64(statement, place, *whole);
  return sqlite3_bind_double(statement, place, std::get<double>(value));
}

Value cell_of(sqlite3_stmt* statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
      return io::not_applicable;
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, column);
    case SQLITE_INTEGER:
      return std::int64_t{sqlite3_column_int64(statement, column)};
    default:
      return reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
  }
}

}  // namespace

double number_of(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  return std::get<double>(value);
}

std::string text_of(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  return std::isnan(number_of(value)) ? "" : fmt::to_string(number_of(value));
}

Database::Database(std::filesystem::path path) : path_{std::move(path)} {
  constexpr int longest_wait_ms = 600'000;
  sqlite3* opened = nullptr;
  // An absolute path cannot be taken for a URI.
  const int status = sqlite3_open(absolute(path_).c_str(), &opened);
  connection_.reset(opened, sqlite3_close_v2);
  check(status);
  check(sqlite3_busy_timeout(opened, longest_wait_ms));
  check(sqlite3_create_function(opened, "separation_deg", 4, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                nullptr, sql_separation, nullptr, nullptr));
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const std::string message = path_.string() + ": " + sqlite3_errmsg(connection_.get());
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB)
    throw Damaged{message + "; delete it, and it will be built again"};
  throw io::MachineError{message};
}

sqlite3_stmt* Database::prepared(const std::string& statement) {
  std::shared_ptr<sqlite3_stmt>& known = statements_[statement];
  if (!known) {
    sqlite3_stmt* made = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), statement.c_str(), -1, &made, nullptr));
    known.reset(made, sqlite3_finalize);
  }
  return known.get();
}

void Database::run_script(const std::string& statements) {
  check(sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr));
}

void Database::run(const std::string& statement, const Values& parameters,
                   const std::function<void(const Values&)>& take) {
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> running{prepared(statement),
                                                                        sqlite3_reset};
  for (int place = 0; const Value& value : parameters)
    check(bind_value(running.get(), ++place, value));
  int status = SQLITE_OK;
  for (Values row(sqlite3_column_count(running.get()));
       (status = sqlite3_step(running.get())) == SQLITE_ROW;) {
    for (int column = 0; Value & cell : row) cell = cell_of(running.get(), column++);
    if (take) take(row);
  }
  check(status);
}

std::vector<Values> Database::rows(const std::string& statement, const Values& parameters) {
  std::vector<Values> all;
  run(statement, parameters, [&](const Values& row) { all.push_back(row); });
  return all;
}

std::vector<std::string> Database::column_names(const std::string& statement) {
  sqlite3_stmt* const known = prepared(statement);
  std::vector<std::string> names(sqlite3_column_count(known));
  for (int column = 0; std::string & name : names) name = sqlite3_column_name(known, column++);
  return names;
}

void Database::transact(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace multibeam::survey
