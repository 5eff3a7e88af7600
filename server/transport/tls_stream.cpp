#include "server/transport/tls_stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "server/transport/tls_memory.hpp"

namespace loopserve::transport {
namespace {

// For one write to the socket, and so the most that is kept for a client that stops reading.
constexpr std::size_t sealed_limit = 16 * tls_workspace::record_size;
// A peer that sends only padding or protocol messages could keep one read going for ever. It may
// send this much, and a record's overhead for each byte of data.
constexpr std::size_t idle_input_limit = 128 * 1024;
constexpr std::size_t record_overhead = 32;
// A key update is 27 bytes that cost the loop some microseconds. A client may send 32 of them, and
// earns another for each 64 KiB that it fetches.
constexpr std::size_t bytes_per_key_update = 64 * 1024;
constexpr std::size_t most_key_update_credit = 32 * bytes_per_key_update;

}  // namespace

/// Cuts a list of pieces into full records.
class tls_stream::piece_reader {
 public:
  explicit piece_reader(std::span<const iovec> pieces) : rest_{pieces} { skip(0); }

  bool empty() const { return piece_.empty(); }

  void skip(std::size_t size) {
    piece_.remove_prefix(size);
    for (; piece_.empty() && !rest_.empty(); rest_ = rest_.subspan(1)) {
      piece_ = {static_cast<const char*>(rest_[0].iov_base), rest_[0].iov_len};
    }
  }

  /// Copies to `room` only if the record spans pieces.
  std::string_view take_record(std::span<char> room) {
    if (piece_.size() >= room.size() || rest_.empty()) {
      const std::string_view whole = piece_.substr(0, room.size());
      skip(whole.size());
      return whole;
    }
    std::size_t size = 0;
    while (size < room.size() && !empty()) {
      const std::size_t copied = piece_.copy(&room[size], room.size() - size);
      size += copied;
      skip(copied);
    }
    return {room.data(), size};
  }

 private:
  std::string_view piece_;
  std::span<const iovec> rest_;
};

const bio_method_st* tls_stream::bio_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream");
    if (made == nullptr) throw std::bad_alloc{};
    BIO_meth_set_read_ex(made, [](BIO* bio, char* into, std::size_t room, std::size_t* size) {
      BIO_clear_retry_flags(bio);
      *size = static_cast<tls_stream*>(BIO_get_data(bio))->supply({into, room});
      if (*size == 0) BIO_set_retry_read(bio);
      return *size != 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* from, std::size_t size, std::size_t* put) {
      static_cast<tls_stream*>(BIO_get_data(bio))->workspace_->sealed.append(from, size);
      *put = size;
      return 1;
    });
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

tls_stream::tls_stream(std::unique_ptr<stream> socket, std::string_view already_read,
                       const tls_context& context, tls_workspace& workspace)
    : socket_{std::move(socket)},
      workspace_{&workspace},
      session_{nullptr, SSL_free},
      already_read_{already_read},
      key_update_credit_{most_key_update_credit} {
  const tls_meter meter{library_memory_};
  session_.reset(SSL_new(context.native()));
  BIO* const bio = session_ ? BIO_new(bio_method()) : nullptr;
  if (bio == nullptr) throw std::bad_alloc{};
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(session_.get(), bio, bio);
  SSL_set_accept_state(session_.get());
}

tls_stream::~tls_stream() { say_goodbye(); }

std::size_t tls_stream::memory() const {
  return sizeof *this + socket_->memory() + already_read_.capacity() + unsent_.capacity() +
         static_cast<std::size_t>(std::max<std::int64_t>(library_memory_, 0));
}

void tls_stream::on_late_handshake_message() {
  key_update_credit_ = std::min(key_update_credit_, most_key_update_credit);
  broken_ = broken_ || key_update_credit_ < bytes_per_key_update;
  key_update_credit_ -= std::min(key_update_credit_, bytes_per_key_update);
}

void tls_stream::begin_reading() {
  socket_input_ = read_result::then::more;
  read_allowance_ = idle_input_limit;
}

// OpenSSL is only ever told to try again. Why the socket had nothing stays in socket_input_.
std::size_t tls_stream::supply(std::span<char> into) {
  if (!already_read_.empty()) {
    const std::size_t size = already_read_.copy(into.data(), into.size());
    already_read_.erase(0, size).shrink_to_fit();
    return size;
  }
  if (broken_ || socket_input_ != read_result::then::more) return 0;
  const read_result got = socket_->read(into);
  socket_input_ = got.size > read_allowance_ ? read_result::then::failed : got.next;
  read_allowance_ -= std::min(got.size, read_allowance_);
  return got.size;
}

tls_stream::handshake_step tls_stream::shake_hands() {
  const tls_meter meter{library_memory_};
  begin_reading();
  const int result = SSL_do_handshake(session_.get());
  const bool refused = result != 1 && SSL_get_error(session_.get(), result) != SSL_ERROR_WANT_READ;
  const bool flushed = flush();
  broken_ = broken_ || refused;
  if (broken_) return handshake_step::failed;
  if (!flushed) return handshake_step::needs_output;
  if (result == 1) {
    SSL_set_msg_callback_arg(session_.get(), this);
    SSL_set_msg_callback(
        session_.get(), [](int written, int, int type, const void*, std::size_t, SSL*, void* self) {
          if (written == 0 && type == SSL3_RT_HANDSHAKE) {
            static_cast<tls_stream*>(self)->on_late_handshake_message();
          }
        });
    return handshake_step::done;
  }
  return socket_input_ == read_result::then::wait ? handshake_step::needs_input
                                                  : handshake_step::failed;
}

bool tls_stream::was_resumed() const { return SSL_session_reused(session_.get()) == 1; }

bool tls_stream::chose_http2() const {
  const unsigned char* chosen = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(session_.get(), &chosen, &size);
  return std::string_view{reinterpret_cast<const char*>(chosen), size} == "h2";
}

read_result tls_stream::read(std::span<char> into) {
  using then = read_result::then;
  const tls_meter meter{library_memory_};
  begin_reading();
  read_result got{.next = then::more};
  while (got.next == then::more && got.size < into.size() && !broken_) {
    std::size_t size = 0;
    if (SSL_read_ex(session_.get(), &into[got.size], into.size() - got.size, &size) == 1) {
      got.size += size;
      read_allowance_ += size * record_overhead;
      if (SSL_has_pending(session_.get()) == 0 && already_read_.empty()) got.next = socket_input_;
    } else if (const int error = SSL_get_error(session_.get(), 0); error == SSL_ERROR_WANT_READ) {
      got.next = socket_input_;
    } else if (error == SSL_ERROR_ZERO_RETURN) {
      got.next = then::ended;
    } else {
      ERR_clear_error();
      broken_ = true;
    }
  }
  if (!workspace_->sealed.empty()) flush();  // an alert
  return broken_ ? read_result{0, then::failed} : got;
}

write_result tls_stream::write(std::span<const iovec> pieces, bool more_follows) {
  if (broken_ || !flush()) return {0, broken_};
  piece_reader source{pieces};
  std::size_t taken = 0;
  if (!source.empty() && std::exchange(byte_withheld_, false)) source.skip(++taken);
  while (!source.empty() && !byte_withheld_) {
    taken += seal(source);
    byte_withheld_ = !flush(more_follows || !source.empty());
  }
  if (broken_) return {0, true};
  return {byte_withheld_ && taken != 0 ? taken - 1 : taken, false};
}

std::size_t tls_stream::seal(piece_reader& source) {
  const tls_meter meter{library_memory_};
  std::size_t total = 0;
  while (!source.empty() && total < sealed_limit && !broken_) {
    const std::string_view record = source.take_record(workspace_->plain);
    std::size_t size = 0;
    if (SSL_write_ex(session_.get(), record.data(), record.size(), &size) != 1) {
      ERR_clear_error();
      broken_ = true;
    }
    total += size;
  }
  key_update_credit_ += total;
  return total;
}

bool tls_stream::flush(bool more_follows) {
  std::string& sealed = workspace_->sealed;
  if (!unsent_.empty() || !sealed.empty()) {
    const std::array pieces{iovec{unsent_.data(), unsent_.size()},
                            iovec{sealed.data(), sealed.size()}};
    const write_result written =
        socket_->write(std::span{pieces}.subspan(unsent_.empty() ? 1 : 0), more_follows);
    const std::size_t of_unsent = std::min(written.size, unsent_.size());
    unsent_.erase(0, of_unsent).append(sealed, written.size - of_unsent);
    if (unsent_.empty()) unsent_.shrink_to_fit();
    sealed.clear();
    // Only alerts, provoked by a peer that does not read them, can pile up beyond one write.
    broken_ = broken_ || written.failed || unsent_.size() > 2 * sealed_limit;
  }
  return unsent_.empty() && !broken_;
}

void tls_stream::say_goodbye() {
  if (std::exchange(output_ended_, true) || broken_ || SSL_in_init(session_.get()) != 0) return;
  if (SSL_shutdown(session_.get()) < 0) ERR_clear_error();
  flush(true);  // the FIN that follows takes it along
}

void tls_stream::end_output() {
  say_goodbye();
  socket_->end_output();
}

void tls_stream::abandon() {
  output_ended_ = true;
  socket_->abandon();
}

const http::direct_socket& tls_stream::direct() const {
  static const http::direct_socket none;
  return none;
}

}  // namespace loopserve::transport
