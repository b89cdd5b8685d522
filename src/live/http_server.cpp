#include "live/http_server.hpp"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <array>
#include <csignal>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace warpsight::live {
namespace {

constexpr int max_header_bytes = 8 << 10;
constexpr int idle_seconds = 10;

using SharedBody = std::shared_ptr<const std::string>;
using Event = std::unique_ptr<event, void (*)(event*)>;

std::pair<std::string, std::string> split_address(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::string host = colon == std::string::npos ? "127.0.0.1" : address.substr(0, colon);
  const std::string port = address.substr(colon + 1);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || !parse_integer<std::uint16_t>(port)) {
    fail(ErrorKind::bad_input,
         "--listen: '{}' is no address. Write it as 127.0.0.1:9410, or 0.0.0.0:9410 for every "
         "interface.",
         address);
  }
  return {host, port};
}

std::string local_address(int socket) {
  sockaddr_storage local{};
  socklen_t size = sizeof local;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket, reinterpret_cast<sockaddr*>(&local), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&local), size, host.data(), host.size(), port.data(),
              port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return local.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                     : fmt::format("{}:{}", host.data(), port.data());
}

// A client that sends without reading must not be buffered without end.
bufferevent* bounded_connection(event_base* loop, void*) {
  bufferevent* connection = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
  if (connection != nullptr)
    bufferevent_setwatermark(connection, EV_READ, 0, std::size_t{2} * max_header_bytes);
  return connection;
}

void answer(evhttp_request* request, void* context) noexcept try {
  const auto& routes = *static_cast<const HttpServer::Routes*>(context);
  const evhttp_cmd_type method = evhttp_request_get_command(request);
  evkeyvalq* headers = evhttp_request_get_output_headers(request);
  const char* path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const auto route = routes.find(std::string_view(path != nullptr ? path : ""));
  if (route == routes.end()) return evhttp_send_error(request, HTTP_NOTFOUND, nullptr);
  if (method != EVHTTP_REQ_GET && method != EVHTTP_REQ_HEAD) {
    evhttp_add_header(headers, "Allow", "GET, HEAD");
    return evhttp_send_reply(request, HTTP_BADMETHOD, nullptr, nullptr);
  }
  const char* query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
  const Response response = route->second(query != nullptr ? query : "");
  evhttp_add_header(headers, "Content-Type", response.content_type);
  if (method == EVHTTP_REQ_GET) {
    evbuffer_add_reference(
        evhttp_request_get_output_buffer(request), response.body->data(), response.body->size(),
        [](const void*, std::size_t, void* body) { delete static_cast<SharedBody*>(body); },
        new SharedBody(response.body));
  }
  evhttp_send_reply(request, response.status, nullptr, nullptr);
} catch (const std::exception&) {
  evhttp_send_error(request, HTTP_INTERNAL, nullptr);
}

}  // namespace

HttpServer::HttpServer(const std::string& address)
    : loop_(event_base_new(), event_base_free), http_(evhttp_new(loop_.get()), evhttp_free) {
  event_set_log_callback([](int, const char*) {});
  const auto [host, port] = split_address(address);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int problem = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); problem != 0)
    fail(ErrorKind::bad_input, "cannot listen on {}: {}. Give an address of this host.", address,
         gai_strerror(problem));
  listener_ =
      evconnlistener_new_bind(loop_.get(), nullptr, nullptr,
                              LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                              SOMAXCONN, found->ai_addr, static_cast<int>(found->ai_addrlen));
  const int problem = errno;
  freeaddrinfo(found);
  if (listener_ == nullptr)
    fail(ErrorKind::io, "cannot listen on {}: {}. Choose another with --listen.", address,
         errno_text(problem));
  // Connections inherit it. Otherwise the end of an answer waits 40 ms for an acknowledgement.
  const int on = 1;
  setsockopt(evconnlistener_get_fd(listener_), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  address_ = local_address(evconnlistener_get_fd(listener_));
  evhttp_bind_listener(http_.get(), listener_);
  // Out of descriptors, it would spin. The tick lets connections in again.
  evconnlistener_set_error_cb(
      listener_, [](evconnlistener* listener, void*) { evconnlistener_disable(listener); });
  evhttp_set_max_headers_size(http_.get(), max_header_bytes);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_timeout(http_.get(), idle_seconds);
  evhttp_set_bevcb(http_.get(), bounded_connection, nullptr);
}

void HttpServer::run(const Routes& routes, const std::function<void()>& tick) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  evhttp_set_gencb(http_.get(), answer, const_cast<Routes*>(&routes));
  const auto stop = [](int, short, void* loop) {
    event_base_loopbreak(static_cast<event_base*>(loop));
  };
  std::function<void()> each_tick = [&] {
    evconnlistener_enable(listener_);
    tick();
  };
  const auto on_timer = [](int, short, void* call) {
    (*static_cast<std::function<void()>*>(call))();
  };
  const Event interrupt(evsignal_new(loop_.get(), SIGINT, stop, loop_.get()), event_free);
  const Event terminate(evsignal_new(loop_.get(), SIGTERM, stop, loop_.get()), event_free);
  const Event timer(event_new(loop_.get(), -1, EV_PERSIST, on_timer, &each_tick), event_free);
  const timeval period{0, 250'000};
  event_add(interrupt.get(), nullptr);
  event_add(terminate.get(), nullptr);
  event_add(timer.get(), &period);
  tick();
  event_base_dispatch(loop_.get());
}

}  // namespace warpsight::live
