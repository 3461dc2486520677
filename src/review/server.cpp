#include "src/review/server.h"

#include <fmt/format.h>
#include <httplib.h>
#include <nettle/memops.h>

#include <future>
#include <mutex>
#include <nlohmann/json.hpp>
#include <random>

#include "io/text.h"
#include "src/report/page.h"
#include "src/survey/pictures.h"
#include "src/survey/queries.h"

namespace multibeam::review {
namespace {

using httplib::Request;
using httplib::Response;
using nlohmann::json;

constexpr std::string_view markup =
#include "embedded/src/review/review.html.inc"
    ;
constexpr std::string_view script =
#include "embedded/src/review/review.js.inc"
    ;

constexpr const char* loopback = "127.0.0.1";
constexpr std::size_t longest_request_bytes = 1 << 20;

std::string new_token() {
  std::random_device source{"/dev/urandom"};
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

// On any port, since a tunnel may have another. A page of the web can point its own name here.
bool names_this_machine(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && io::to_integer(host.substr(colon + 1)))
    host = host.substr(0, colon);
  return host == loopback || host == "[::1]" || io::lower_case(host) == "localhost";
}

void refuse(Response& response, int status, std::string_view why) {
  response.status = status;
  response.set_content(io::printable(why), "text/plain; charset=utf-8");
}

}  // namespace

class Server::Work {
 public:
  Work(survey::Store store, int port) : store_{std::move(store)} {
    // The library's own choice would share the port with any other program that asks for it.
    http_.set_socket_options([](socket_t socket) {
      const int yes = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    http_.set_payload_max_length(longest_request_bytes);
    // A refused request's body is left unread, and must not pass for another request.
    http_.set_keep_alive_max_count(1);
    http_.set_keep_alive_timeout(1);
    http_.set_default_headers({{"Cache-Control", "no-store"},
                               {"Referrer-Policy", "same-origin"},
                               {"X-Content-Type-Options", "nosniff"},
                               {"Content-Security-Policy", "frame-ancestors 'none'"}});
    http_.set_pre_routing_handler([this](const Request& request, Response& response) {
      const std::string_view why = why_refused(request);
      if (why.empty()) return httplib::Server::HandlerResponse::Unhandled;
      refuse(response, 403, why);
      return httplib::Server::HandlerResponse::Handled;
    });
    http_.Get("/", answering(&Work::page, "text/html; charset=utf-8"));
    http_.Get("/card", answering(&Work::card, "application/json"));
    http_.Post("/mark", answering(&Work::mark, "application/json"));
    port_ = port == 0                            ? http_.bind_to_any_port(loopback)
            : http_.bind_to_port(loopback, port) ? port
                                                 : -1;
    if (port_ < 0)
      throw io::InputError{fmt::format("port {} cannot be used; choose another `port`", port)};
    serving_ = std::async(std::launch::async, [this] { http_.listen_after_bind(); });
  }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  ~Work() {
    // Until it runs, it cannot be stopped.
    while (!http_.is_running() &&
           serving_.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
    }
    http_.stop();
  }

  [[nodiscard]] std::string address() const {
    return fmt::format("http://{}:{}/?token={}", loopback, port_, token_);
  }

 private:
  [[nodiscard]] std::string_view why_refused(const Request& request) const {
    const std::string host = request.get_header_value("Host");
    if (!names_this_machine(host)) return "This server answers only as localhost.";
    if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host)
      return "This server answers only its own page.";
    const std::string token = request.get_param_value("token");
    if (token.size() != token_.size() || memeql_sec(token.data(), token_.data(), token.size()) == 0)
      return "Open the whole address that multibeam review printed, with its token.";
    return {};
  }

  httplib::Server::Handler answering(std::string (Work::*answer)(const Request&) const,
                                     const char* type) {
    return [=, this](const Request& request, Response& response) {
      const std::scoped_lock one_at_a_time{answering_};
      try {
        response.set_content((this->*answer)(request), type);
      } catch (const io::InputError& error) {
        refuse(response, 400, error.what());
      } catch (const json::exception& error) {
        refuse(response, 400, error.what());
      } catch (const std::exception& error) {
        refuse(response, 500, error.what());
      }
    };
  }

  [[nodiscard]] std::string page(const Request& /*request*/) const {
    json queue = json::array();
    survey::list_as_json(survey::list_candidates, store_, {}, [&](const json& row) {
      queue.push_back({{"id", row["id"]}, {"verdict", row["verdict"]}});
    });
    return report::page_text({markup, script, true}, {{"title", store_.name()}, {"queue", queue}});
  }

  [[nodiscard]] std::string card(const Request& request) const {
    const std::string id = request.get_param_value("id");
    json listed;
    survey::list_as_json(survey::list_candidates, store_, {.id = id},
                         [&](json row) { listed = std::move(row); });
    if (listed.is_null())
      throw io::InputError{"the survey has no candidate " + io::in_quotes(id) +
                           " now; load the page again"};
    return survey::card_of(store_, listed).dump(-1, ' ', false, json::error_handler_t::replace);
  }

  // It answers once the verdict is on the disk.
  [[nodiscard]] std::string mark(const Request& request) const {
    const auto given = json::parse(request.body).get<std::map<std::string, std::string>>();
    const auto text_at = [&](const char* key) {
      return given.contains(key) ? std::optional{given.at(key)} : std::nullopt;
    };
    survey::mark(store_, {text_at("id").value_or("")}, text_at("verdict"), text_at("note"));
    return "{}";
  }

  const survey::Store store_;
  const std::string token_ = new_token();
  httplib::Server http_;
  int port_ = 0;
  std::mutex answering_;
  std::future<void> serving_;  // last, so that its thread has ended before the rest goes
};

Server::Server(survey::Store store, int port)
    : work_{std::make_unique<Work>(std::move(store), port)} {}

Server::~Server() = default;

std::string Server::address() const { return work_->address(); }

}  // namespace multibeam::review
