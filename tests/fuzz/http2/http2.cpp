// One HTTP/2 connection. An input is the client's records, then `|||`, then a script.

#include <nghttp2/nghttp2.h>

#include <memory>
#include <optional>
#include <utility>

#include "tests/fuzz/common/conversation.hpp"
#include "tests/fuzz/http2/client.hpp"

namespace loopserve::fuzz {
namespace {

struct stream_view {
  std::string status;
  std::string digest;
  std::optional<std::size_t> length;
  std::size_t received = 0;
  bool ended = false;
  bool reset = false;

  bool operator==(const stream_view&) const = default;
};

/// What a strict client makes of the server's output.
class client_view {
 public:
  client_view(const transcript& talk, const allowance& allowed) : allowed_{&allowed} {
    nghttp2_hd_inflater* made = nullptr;
    require(nghttp2_hd_inflate_new(&made) == 0, "there is memory for a decoder");
    inflater_.reset(made);

    input output{talk.output};
    bool is_first = true;
    for (wire_frame next; take_frame(output, next); is_first = false) {
      require(!is_first || next.type == NGHTTP2_SETTINGS, "the first frame is SETTINGS");
      require(next.payload.size() <= 16'384, "a frame is within the default size");
      take(next);
    }
    if (talk.disturbed || talk.too_long) return;
    require(output.empty(), "the last frame is whole");
    const auto finished = std::ranges::count(talk.exchanges, http::abort_reason::none,
                                             [](const auto& each) { return each.result.aborted; });
    require(
        finished == std::ranges::count_if(streams, [](auto& each) { return each.second.ended; }),
        "the responses reported as whole are those that ended");
  }

  std::map<std::uint32_t, stream_view> streams;
  std::uint64_t data_size = 0;
  std::uint64_t error = NGHTTP2_NO_ERROR;
  /// Whether the connection's error is one that depends on what had been sent by then.
  bool error_is_a_race = false;
  bool has_resets = false;

 private:
  void take(const wire_frame& next) {
    const std::size_t size = next.payload.size();
    switch (next.type) {
      case NGHTTP2_HEADERS:
        return take_head(next);
      case NGHTTP2_DATA:
        return take_data(next);
      case NGHTTP2_GOAWAY:
        return take_goaway(next);
      case NGHTTP2_RST_STREAM:
        require(size == 4 && next.stream % 2 == 1, "RST_STREAM is well formed");
        streams[next.stream].reset = has_resets = true;
        return;
      case NGHTTP2_SETTINGS:
        return require(next.stream == 0 && size % 6 == 0, "SETTINGS is well formed");
      case NGHTTP2_PING:
        return require(next.stream == 0 && size == 8, "PING is well formed");
      case NGHTTP2_WINDOW_UPDATE:
        return require(size == 4 && input{next.payload}.number(4) != 0, "an update is well formed");
      default:
        return require(false, "a frame is of a type that the server has reason to send");
    }
  }

  stream_view& open_stream(const wire_frame& next) {
    require(allowed_->opened.contains(next.stream), "a response is on a stream that was opened");
    require(error == NGHTTP2_NO_ERROR, "no response follows a connection error");
    require(next.stream <= last_stream_, "no response is on a stream that GOAWAY disowned");
    stream_view& stream = streams[next.stream];
    require(!stream.ended && !stream.reset, "nothing follows the end of a stream");
    stream.ended = (next.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    return stream;
  }

  void take_head(const wire_frame& next) {
    stream_view& stream = open_stream(next);
    require(stream.status.empty(), "a stream has one head");
    require((next.flags & NGHTTP2_FLAG_END_HEADERS) != 0, "a small head takes one frame");
    input block{next.payload};
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv field;
      const ssize_t taken = nghttp2_hd_inflate_hd2(
          inflater_.get(), &field, &flags,
          reinterpret_cast<const std::uint8_t*>(block.rest().data()), block.rest().size(), 1);
      require(taken >= 0 && flags != 0, "a head can be decoded");
      block.take(static_cast<std::size_t>(taken));
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0) take_field(stream, field);
    }
    nghttp2_hd_inflate_end_headers(inflater_.get());
    require(stream.status.size() == 3, "a head has a status");
    require(stream.length.has_value() == (stream.status != "304"), "all but a 304 have a length");
  }

  static void take_field(stream_view& stream, const nghttp2_nv& field) {
    require(nghttp2_check_header_name(field.name, field.namelen) != 0 &&
                nghttp2_check_header_value_rfc9113(field.value, field.valuelen) != 0,
            "a field is well formed");
    const std::string_view name{reinterpret_cast<const char*>(field.name), field.namelen};
    const std::string value{reinterpret_cast<const char*>(field.value), field.valuelen};
    require((name == ":status") == stream.status.empty(), "the status comes first, and once");
    if (name == ":status") stream.status = value;
    if (name == "content-length") stream.length = std::stoul(value);
    if (name == digest_header) stream.digest = value;
  }

  void take_data(const wire_frame& next) {
    stream_view& stream = open_stream(next);
    require(stream.length.has_value(), "a body follows a head with a length");
    require(stream.digest.empty() ||
                body_of_size(*stream.length).substr(stream.received).starts_with(next.payload),
            "a body is the handler's");
    stream.received += next.payload.size();
    data_size += next.payload.size();
    require(stream.ended == (stream.received >= *stream.length), "a body ends at its length");
    require(stream.received <= allowed_->of_stream(next.stream), "a stream keeps to its window");
    require(data_size <= allowed_->connection, "the connection keeps to its window");
  }

  void take_goaway(const wire_frame& next) {
    require(next.stream == 0 && next.payload.size() >= 8, "GOAWAY is well formed");
    input payload{next.payload};
    const std::uint64_t last = payload.number(4);
    require(last <= std::exchange(last_stream_, last), "GOAWAY never raises the last stream");
    for (const auto& [id, stream] : streams) {
      require(id <= last || stream.status.empty(), "GOAWAY disowns no stream that was answered");
    }
    error = payload.number(4);
    error_is_a_race = error == NGHTTP2_FLOW_CONTROL_ERROR || error == NGHTTP2_ENHANCE_YOUR_CALM ||
                      contains(payload.rest(), "not higher");
  }

  const allowance* allowed_;
  std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)> inflater_{
      nullptr, nghttp2_hd_inflate_del};
  std::uint64_t last_stream_ = 0x7fff'ffff;
};

/// Streams race with the client's later frames, so how far each gets may depend on timing.
void require_same(const client_view& split, const client_view& whole, const allowance& allowed) {
  for (const auto& [id, stream] : split.streams) {
    const auto other = whole.streams.find(id);
    if (other == whole.streams.end() || stream.status.empty()) continue;
    const stream_view& twin = other->second;
    require(twin.status.empty() || (stream.status == twin.status && stream.digest == twin.digest &&
                                    stream.length == twin.length),
            "splits change no head");
  }
  if (split.error_is_a_race || whole.error_is_a_race) return;
  require(split.error == whole.error, "splits change no connection error");
  if (split.error != NGHTTP2_NO_ERROR || allowed.races || split.has_resets || whole.has_resets) {
    return;
  }
  require(split.data_size == whole.data_size, "splits change no total of bytes");
  require(split.data_size == allowed.connection || split.streams == whole.streams,
          "splits change no response");
}

int test_http2(input bytes) {
  const std::string sent = client_bytes(input{bytes.until(script_mark)});
  const allowance allowed{sent};
  transcript split = converse(sent, bytes, true);
  // The server does not wait for a client that has broken the protocol to take its GOAWAY.
  split.disturbed |= split.closed_unread;
  const client_view seen{split, allowed};
  if (split.too_long) return useless_input;
  if (split.disturbed || bytes.empty()) return 0;

  const transcript whole = converse(sent, input{""}, true);
  if (!whole.too_long) require_same(seen, {whole, allowed}, allowed);
  return 0;
}

}  // namespace
}  // namespace loopserve::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return loopserve::fuzz::test_http2({data, size});
}
