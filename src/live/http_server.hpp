// A server for a few GET routes, on one thread that never waits for any one client.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

struct event_base;
struct evconnlistener;
struct evhttp;

namespace warpsight::live {

struct Response {
  int status = 200;
  const char* content_type = "text/plain; charset=utf-8";
  /// Shared, so that slow clients do not each hold a copy.
  std::shared_ptr<const std::string> body;
};

class HttpServer {
 public:
  /// A route gets what follows the `?`.
  using Routes = std::map<std::string, std::function<Response(std::string_view)>, std::less<>>;

  /// Takes HOST:PORT, [IPv6]:PORT, or a bare port on loopback. Throws Error if it cannot listen.
  explicit HttpServer(const std::string& address);
  /// With the port that it got.
  [[nodiscard]] const std::string& address() const { return address_; }

  /// Until SIGINT or SIGTERM. It calls `tick` a few times a second.
  void run(const Routes& routes, const std::function<void()>& tick);

 private:
  std::unique_ptr<event_base, void (*)(event_base*)> loop_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  evconnlistener* listener_ = nullptr;
  std::string address_;
};

}  // namespace warpsight::live
