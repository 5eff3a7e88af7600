#include "tests/support/http2_client.hpp"

#include <nghttp2/nghttp2.h>

#include <array>
#include <stdexcept>

namespace loopserve::testing {
namespace {

template <class Result>
Result nghttp2_checked(Result result) {
  if (result < 0) throw std::runtime_error(nghttp2_strerror(static_cast<int>(result)));
  return result;
}

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

struct http2_client::callbacks {
  static http2_client& client(void* self) { return *static_cast<http2_client*>(self); }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                       const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                       std::size_t value_size, std::uint8_t /*flags*/, void* self) {
    response& reply = client(self).at(frame->hd.stream_id).reply;
    if (text_of(name, name_size) == ":status") {
      reply.status = std::stoi(std::string(text_of(value, value_size)));
    } else {
      reply.add_header(std::string(text_of(name, name_size)), text_of(value, value_size));
    }
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* bytes, std::size_t size, void* self) {
    client(self).at(id).reply.body += text_of(bytes, size);
    return 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_GOAWAY) client(self).goaways_.push_back(frame->goaway.last_stream_id);
    stream* const owner = client(self).find(head.stream_id);
    if (owner == nullptr) return 0;
    if (head.type == NGHTTP2_HEADERS) owner->has_head = true;
    if (head.type == NGHTTP2_RST_STREAM) owner->reset_code = frame->rst_stream.error_code;
    if ((head.flags & NGHTTP2_FLAG_END_STREAM) != 0) owner->reply.complete = true;
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t /*code*/,
                      void* self) {
    if (stream* ended = client(self).find(id)) ended->closed = true;
    return 0;
  }

  // Whatever nghttp2 dislikes, it answers with one of these two frames.
  static int on_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR) {
      client(self).breach_ = nghttp2_http2_strerror(frame->goaway.error_code);
    }
    if (frame->hd.type == NGHTTP2_RST_STREAM && frame->rst_stream.error_code != NGHTTP2_CANCEL) {
      client(self).breach_ = nghttp2_http2_strerror(frame->rst_stream.error_code);
    }
    return 0;
  }

  static nghttp2_session* new_session(http2_client& owner, const http2_options& options) {
    nghttp2_session_callbacks* table = nullptr;
    nghttp2_session_callbacks_new(&table);
    nghttp2_session_callbacks_set_on_header_callback(table, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(table, on_close);
    nghttp2_session_callbacks_set_on_frame_send_callback(table, on_sent);
    nghttp2_option* choices = nullptr;
    nghttp2_option_new(&choices);
    nghttp2_option_set_no_auto_window_update(choices, options.updates_windows ? 0 : 1);
    nghttp2_option_set_max_send_header_block_length(choices, mib);
    nghttp2_session* session = nullptr;
    const int result = nghttp2_session_client_new2(&session, table, &owner, choices);
    nghttp2_option_del(choices);
    nghttp2_session_callbacks_del(table);
    nghttp2_checked(result);
    return session;
  }
};

http2_client::http2_client(tcp_stream wire, const http2_options& options)
    : wire_(std::move(wire)),
      session_(callbacks::new_session(*this, options), nghttp2_session_del) {
  const std::array settings{
      nghttp2_settings_entry{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, options.stream_window},
      nghttp2_settings_entry{NGHTTP2_SETTINGS_HEADER_TABLE_SIZE, options.header_table_size}};
  nghttp2_checked(nghttp2_submit_settings(session_.get(), 0, settings.data(), settings.size()));
  widen(0, options.connection_window - NGHTTP2_INITIAL_CONNECTION_WINDOW_SIZE);
}

int http2_client::submit(const request& wanted) {
  header_list fields{{":method", wanted.method},
                     {":scheme", wire_.is_secure() ? "https" : "http"},
                     {":authority", "localhost"},
                     {":path", wanted.target}};
  fields.insert(fields.end(), wanted.headers.begin(), wanted.headers.end());
  std::vector<nghttp2_nv> pairs;
  for (auto& [name, value] : fields) {
    value.erase(0, value.find_first_not_of(" \t")).erase(value.find_last_not_of(" \t") + 1);
    pairs.push_back({reinterpret_cast<std::uint8_t*>(name.data()),
                     reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size()});
  }
  if (!goaways_.empty()) throw std::runtime_error("the server is closing the connection");
  const int id = nghttp2_checked(nghttp2_submit_request(session_.get(), nullptr, pairs.data(),
                                                        pairs.size(), nullptr, nullptr));
  streams_[id] = {};
  return id;
}

void http2_client::flush() {
  std::string bytes;
  const std::uint8_t* piece = nullptr;
  while (const ssize_t size = nghttp2_checked(nghttp2_session_mem_send(session_.get(), &piece))) {
    bytes += text_of(piece, static_cast<std::size_t>(size));
  }
  if (!breach_.empty()) throw std::runtime_error("the server broke HTTP/2: " + breach_);
  wire_.send(bytes);
}

void http2_client::cancel(int id) {
  nghttp2_checked(nghttp2_submit_rst_stream(session_.get(), 0, id, NGHTTP2_CANCEL));
  flush();
}

void http2_client::widen(int id, std::size_t increment) {
  nghttp2_checked(
      nghttp2_submit_window_update(session_.get(), 0, id, static_cast<std::int32_t>(increment)));
  flush();
}

bool http2_client::read_until(const std::function<bool()>& condition) {
  for (flush(); !condition(); flush()) {
    const std::string_view bytes = wire_.read_some(256 * kib);
    if (bytes.empty()) return false;
    nghttp2_checked(nghttp2_session_mem_recv(
        session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
  }
  return true;
}

response http2_client::finish(int id) {
  read_until([&] { return at(id).closed; });
  return at(id).reply;
}

http2_client::stream* http2_client::find(int id) {
  const auto found = streams_.find(id);
  return found != streams_.end() ? &found->second : nullptr;
}

}  // namespace loopserve::testing
