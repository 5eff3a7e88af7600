#include "server/storage/file_stream.hpp"

#include <optional>

#include "server/storage/slice_reader.hpp"
#include "server/storage/timed_job.hpp"

namespace loopserve::storage {
namespace {

// So that one file whose reads hang cannot take all the threads of its mount.
constexpr std::size_t most_slices_of_a_file = 32;

void offer_places(const open_file& file) {
  while (file.slices_out < most_slices_of_a_file && !file.held_back.empty()) {
    file.held_back.front()->wake();
  }
}

class file_stream final : public http::body_source, private waker {
 public:
  file_stream(const stream_context& context, slice_queue& queue,
              std::shared_ptr<const open_file> file, http::byte_range part, waker& wake)
      : context_{context},
        queue_{&queue},
        waker_{&wake},
        size_{part.length},
        job_{std::make_shared<slice_job>(*this, slice_reader{std::move(file), part})} {}

  file_stream(const file_stream&) = delete;
  file_stream& operator=(const file_stream&) = delete;

  ~file_stream() override {
    stop_waiting();
    leave_line();
    context_.events.pool().cancel(*job_);
  }

  std::uint64_t size() const override { return size_; }
  http::storage_time time() const override { return time_; }

  http::body_step pull(const http::direct_socket& socket, std::size_t room) override {
    http::body_step step = std::exchange(ready_, {});
    const bool nothing_to_act_on =
        step.bytes.view.empty() && !step.socket_full && step.failure == http::abort_reason::none;
    unsent_ -= step.sent + step.bytes.view.size();
    if (!nothing_to_act_on || deadline_.active() || unsent_ == 0) return step;
    step.socket_full = room == 0;
    if (room != 0) ask_for_slice(socket, room);
    return step;
  }

  std::size_t memory() const override {
    return sizeof *this + sizeof(slice_job) + kept_ + (deadline_.active() ? promised_ : 0) +
           ready_.sent + ready_.bytes.view.size();
  }

 private:
  class slice_job final : public timed_job {
   public:
    slice_job(file_stream& parent, slice_reader from)
        : timed_job{parent.context_.events}, reader{std::move(from)}, parent_{&parent} {}

    slice_job(const slice_job&) = delete;
    slice_job& operator=(const slice_job&) = delete;
    // A cancelled job is destroyed, on the loop, only once its thread has let go of it.
    ~slice_job() override { give_back_place(); }

    /// Returns the most that the slice can take of memory.
    std::size_t prepare(const http::direct_socket& socket, std::size_t room) {
      socket_ = socket;
      room_ = room;
      reset_times();
      return reader.largest_slice(socket_ != nullptr, room);
    }

    void take_place() {
      ++reader.file().slices_out;
      has_place_ = true;
    }

    name op() const { return socket_ ? name{"send"} : name{"read"}; }

    void done() override {
      socket_.reset();
      give_back_place();
      parent_->finish(std::move(step_));
    }

    std::string_view subject() const override { return reader.file().path; }

    slice_reader reader;

   private:
    void run() override { step_ = reader.advance(socket_, room_); }

    void give_back_place() {
      if (!std::exchange(has_place_, false)) return;
      --reader.file().slices_out;
      offer_places(reader.file());
    }

    file_stream* parent_;
    bool has_place_ = false;
    http::direct_socket socket_;
    std::size_t room_ = 0;
    http::body_step step_;
  };

  void ask_for_slice(const http::direct_socket& socket, std::size_t room) {
    submitted_ = context_.events.read_clock();
    deadline_ = context_.events.set_timeout(context_.disk_timeout,
                                            named("storage.timeout", [this] { time_out(); }));
    ahead_ = queue_->owed++;
    promised_ = job_->prepare(socket, room);
    const open_file& file = job_->reader.file();
    place_in_line_ = file.held_back.insert(file.held_back.end(), this);
    offer_places(file);
  }

  /// Its turn has come. The transport has no part in this, or one that is busy would hold the line.
  void wake() override {
    leave_line();
    job_->take_place();
    // A download under way is not refused; it has at most one such job.
    context_.events.pool().submit(job_->reader.file().queue, job_->op(), job_,
                                  {.referenced = false, .bounded = false});
  }

  void stop_waiting() {
    deadline_.cancel();
    if (std::exchange(ahead_, std::nullopt)) --queue_->owed;
  }

  void leave_line() {
    if (!place_in_line_) return;
    job_->reader.file().held_back.erase(*std::exchange(place_in_line_, std::nullopt));
  }

  void finish(http::body_step step) {
    if (step.failure == http::abort_reason::storage) {
      context_.trouble.io_error(job_->subject(), job_->reader.error());
    }
    kept_ = job_->reader.memory();
    queue_->gate.note(ahead_.value_or(0), job_->began() - submitted_, job_->ran(),
                      context_.events.now());
    yield(std::move(step));
  }

  void time_out() {
    leave_line();
    context_.events.pool().cancel(*job_);
    context_.trouble.timeout(job_->subject());
    yield({.failure = http::abort_reason::storage});
  }

  void yield(http::body_step step) {
    stop_waiting();
    job_->account(time_, submitted_, context_.events.now());
    ready_ = std::move(step);
    waker_->wake();
  }

  stream_context context_;
  slice_queue* queue_;
  waker* waker_;
  std::uint64_t size_;
  std::uint64_t unsent_ = size_;
  std::size_t promised_ = 0;
  std::size_t kept_ = 0;
  std::optional<std::size_t> ahead_;  // set while a slice is owed
  std::shared_ptr<slice_job> job_;
  timer deadline_;  // active while a slice is owed
  std::optional<std::list<waker*>::iterator> place_in_line_;
  time_point submitted_;
  http::storage_time time_;
  http::body_step ready_;
};

}  // namespace

std::unique_ptr<http::body_source> stream_file(const stream_context& context, slice_queue& queue,
                                               std::shared_ptr<const open_file> file,
                                               http::byte_range part, waker& wake) {
  return std::make_unique<file_stream>(context, queue, std::move(file), part, wake);
}

}  // namespace loopserve::storage
