// `top` and `serve`, which watch the same things.
#include <cstdlib>

#include <unistd.h>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "live/http_server.hpp"
#include "live/metrics.hpp"
#include "live/recent_profiles.hpp"
#include "live/top.hpp"
#include "model/settings.hpp"

namespace warpsight::cli {
namespace {

using namespace std::chrono_literals;

class LiveCommand : public Command {
 protected:
  std::vector<Option> common_options() {
    return {
        {"DIR", &folders_, "", "Captures to follow, or folders of them, besides your running jobs"},
        {"--interval", &interval_, "TIME", "How often to read the GPUs (default 1s)"},
        {"--any-host", &any_host_, "", "Follow jobs in DIR whatever their host name, as in pods"}};
  }

  [[nodiscard]] live::WatchOptions watch_options() const {
    live::WatchOptions options{{folders_.begin(), folders_.end()}};
    std::error_code ignored;
    if (const auto node = environment_value(model::node_variable);
        node && std::filesystem::is_directory(*node, ignored) && access(node->c_str(), R_OK) == 0)
      options.folders.emplace_back(*node);
    options.any_host = any_host_;
    if (interval_) options.interval = parse_duration(*interval_, "--interval");
    if (options.interval < 100ms || options.interval > 1h)
      fail(ErrorKind::bad_input, "--interval must be from 100ms to 1h.");
    return options;
  }

  // The watchers still run, and may be inside the driver, so nothing is destroyed.
  [[noreturn]] static void end_now() { std::quick_exit(status::fine); }

 private:
  std::vector<std::string> folders_;
  std::optional<std::string> interval_;
  bool any_host_ = false;
};

class TopCommand : public LiveCommand {
 public:
  Usage usage() override {
    return {"top", "Watch the GPUs, and the kernels of jobs under `warpsight run`",
            "warpsight top --interval 500ms", common_options()};
  }

  int execute() override {
    if (const auto pid = live::run_top(watch_options(), print_message)) {
      // The threads that watch the GPUs cannot be ended in any other way.
      execl("/proc/self/exe", "warpsight", "attach", std::to_string(*pid).c_str(), nullptr);
      print_message("cannot start attach: " + errno_text(errno));
    }
    end_now();
  }
};

class ServeCommand : public LiveCommand {
 public:
  Usage usage() override {
    Usage usage{"serve", "Serve the GPUs' and the running jobs' metrics to Prometheus",
                "warpsight serve --listen 0.0.0.0:9410 /var/lib/warpsight", common_options()};
    usage.options.push_back({"--listen", &address_, "HOST:PORT", "The default is 127.0.0.1:9410"});
    usage.options.push_back(
        {"--expire", &expiry_, "TIME", "How long a finished job's series stay (default 5m)"});
    return usage;
  }

  int execute() override {
    live::WatchOptions options = watch_options();
    options.for_metrics = true;
    if (expiry_) options.expiry = parse_duration(*expiry_, "--expire");
    live::HttpServer server(address_);
    const std::shared_ptr<live::Board> board = live::Board::start(options);
    bool announced = false;
    using Side = live::RecentProfiles::Side;
    server.run({{"/metrics", [&](auto) { return metrics(*board); }},
                {"/healthz", [&](auto) { return health(*board, options); }},
                {"/debug/pprof/gpu", [&](auto query) { return profile(Side::gpu, query); }},
                {"/debug/pprof/host", [&](auto query) { return profile(Side::host, query); }}},
               [&] {
                 profiles_.follow(board->latest());
                 if (!std::exchange(announced, true))
                   print_message("serving http://" + server.address() + "/metrics");
                 for (const std::string& message : board->take_messages()) print_message(message);
               });
    end_now();
  }

 private:
  // Scrapes that come together share one text.
  live::Response metrics(const live::Board& board) {
    if (!text_ || live::Clock::now() - written_ > 100ms) {
      text_ = std::make_shared<const std::string>(live::metrics_text(board.latest()));
      written_ = live::Clock::now();
    }
    return {200, "text/plain; version=0.0.4; charset=utf-8", text_};
  }

  live::Response profile(live::RecentProfiles::Side side, std::string_view query) const {
    std::optional<int> seconds = 30;
    for (const std::string_view setting : split(query, '&')) {
      if (setting.starts_with("seconds="))
        seconds = parse_integer<int>(setting.substr(setting.find('=') + 1));
    }
    if (!seconds || *seconds < 1 || *seconds > 600)
      return {.status = 400,
              .body = std::make_shared<const std::string>("seconds must be from 1 to 600\n")};
    return {200, "application/octet-stream",
            std::make_shared<const std::string>(
                profiles_.profile(side, std::chrono::seconds(*seconds)))};
  }

  static live::Response health(const live::Board& board, const live::WatchOptions& options) {
    const std::string problems = live::health_problems(board.latest(), options);
    return {.status = problems.empty() ? 200 : 503,
            .body = std::make_shared<const std::string>(problems.empty() ? "ok\n" : problems)};
  }

  std::string address_ = "127.0.0.1:9410";
  std::optional<std::string> expiry_;
  std::shared_ptr<const std::string> text_;
  live::Clock::time_point written_;
  live::RecentProfiles profiles_;
};

}  // namespace

std::unique_ptr<Command> top_command() { return std::make_unique<TopCommand>(); }
std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace warpsight::cli
