#pragma once

#include <chrono>
#include <cstdint>

#include <boost/intrusive/list_hook.hpp>

#include "server/base/waker.hpp"
#include "server/transport/connection_host.hpp"
#include "server/transport/deadline.hpp"

namespace loopserve::transport {

/// While draining, for a request that is presumably on its way.
inline constexpr std::chrono::seconds drain_patience{1};

/// What a connection waits for, which decides when it must make way for others.
enum class standing : std::uint8_t {
  idle,         ///< for a request, or the rest of one
  sending,      ///< for its client to read
  working,      ///< for storage, the loop, or a client that is known to read slowly
  turned_away,  ///< to be told that there is no room
};

enum class output : std::uint8_t {
  response,
  last,     ///< it can wait for the end of the connection, and share its packet
  control,  ///< the protocol's own, which is no sign that the client is being served
};

/// A client's socket, whatever it speaks: its input, its time limit, and what it costs.
class connection : public boost::intrusive::list_base_hook<>,
                   public waker,
                   protected readiness_listener,
                   protected deadline::listener {
 public:
  connection(connection_host& host, client_link client);
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  virtual ~connection() = default;

  /// After a hand-over: takes the input that no event will announce.
  virtual void catch_up();
  /// Answers what can be answered. Runs in the check phase, once woken.
  virtual void serve() = 0;
  /// Ends the connection once it has no request under way.
  virtual void drain() = 0;
  /// Ends an idle connection, unless a request turns out to have come.
  virtual void make_way() { drop(); }
  /// Ends it now, whatever it is doing.
  void abort(http::abort_reason reason);
  bool is_closed() const { return closed_; }
  void wake() override;

  /// The handler's reply, or the refusal of a limit.
  http::reply ask(const http::request& asked, waker& wake);
  http::response refuse(const refusal& why);
  /// For a response that was pending.
  void screen(const http::request& asked, http::response& answer);

  /// How much may be written, or be asked of storage, at a time. If nothing, wait for output.
  std::size_t room();
  write_result write(std::span<const iovec> pieces, output kind = output::response);
  /// For bytes that a pool thread wrote.
  void note_sent(std::size_t size);
  /// For a body that it waits to send.
  void pin(const http::shared_bytes& body);
  void unpin(const http::shared_bytes& body);
  stream& socket() const { return *link_.bytes; }
  connection_host& host() const { return *host_; }

  bool scheduled = false;

 protected:
  void on_readable() override;
  void on_writable() override;

  /// Returns whether there is anything new.
  bool read();
  /// Like room(), but perhaps less, and with no system call.
  std::size_t known_room() const;
  /// Also sets the time limit, after which call renew_send_timeout().
  void await_output();
  /// Gives a client that has taken anything more time, and cuts off one that has not.
  void renew_send_timeout();
  /// Whether the client has taken more than `noise` bytes since this was last asked.
  bool backlog_fell(std::size_t noise = 0);
  void time_out_reader();

  virtual standing awaits() const = 0;
  /// What it holds besides its stream and its input.
  virtual std::size_t memory() const = 0;
  /// Whether no request has come yet.
  virtual bool is_new() const { return false; }
  /// Reports the requests under way as cut short. Returns whether there were any.
  virtual bool cancel(http::abort_reason /*reason*/) { return false; }

  /// Ends it in good order. What the kernel still holds for the client goes on being counted.
  void close();
  /// Closes the socket and forgets it.
  void drop();
  void hand_over(successor next);
  /// Asks the kernel what it holds. Returns whether that is enough to be worth waiting for.
  bool has_backlog();

  connection_host* host_;
  client_link link_;
  deadline deadline_;
  time_point received_;
  bool input_ended_ = false;
  bool unread_input_ = false;  // the stream has bytes that no event will announce
  bool output_blocked_ = false;

 private:
  friend class roster;

  void leave();

  std::uint32_t sent_ = 0;
  std::uint32_t backlog_ = 0;
  bool closed_ = false;

  // The roster's own.
  standing listed_as_ = standing::idle;
  bool moved_on_ = false;      // since it was last listed
  bool backlogged_ = false;    // when the kernel was last asked
  bool reads_slowly_ = false;  // it has gone on after a long pause
  std::uint32_t unmeasured_ = 0;
  std::uint32_t charged_ = 0;
  std::uint32_t pinned_ = 0;
  time_point listed_since_;
  boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>
      audit_place_;
};

}  // namespace loopserve::transport
