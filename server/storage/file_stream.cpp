#include "server/storage/file_stream.hpp"

#include <optional>

#include "server/storage/slice_reader.hpp"
#include "server/storage/timed_job.hpp"

namespace loopserve::storage {
namespace {

class file_stream final : public http::body_source {
 public:
  file_stream(const stream_context& context, std::shared_ptr<const open_file> file,
              http::byte_range part, waker& wake)
      : context_{context},
        waker_{&wake},
        size_{part.length},
        job_{std::make_shared<slice_job>(*this, slice_reader{std::move(file), part})} {}

  file_stream(const file_stream&) = delete;
  file_stream& operator=(const file_stream&) = delete;

  ~file_stream() override {
    deadline_.cancel();
    context_.events.pool().cancel(*job_);
  }

  std::uint64_t size() const override { return size_; }
  http::storage_time time() const override { return time_; }

  http::body_step pull(const http::direct_socket& socket) override {
    http::body_step step = std::exchange(ready_, {});
    const bool nothing_to_act_on =
        step.bytes.view.empty() && !step.socket_full && step.failure == http::abort_reason::none;
    if (nothing_to_act_on && !deadline_.active()) submit(socket);
    return step;
  }

 private:
  class slice_job final : public timed_job {
   public:
    slice_job(file_stream& parent, slice_reader from)
        : timed_job{parent.context_.events}, reader{std::move(from)}, parent_{&parent} {}

    void prepare(http::direct_socket socket) {
      socket_ = std::move(socket);
      reset_times();
    }

    void done() override {
      socket_.reset();
      parent_->finish(std::move(step_));
    }

    std::string_view subject() const override { return reader.file().path; }

    slice_reader reader;

   private:
    void run() override { step_ = reader.advance(socket_); }

    file_stream* parent_;
    http::direct_socket socket_;
    http::body_step step_;
  };

  void submit(const http::direct_socket& socket) {
    const bool direct = socket && job_->reader.can_send();
    job_->prepare(direct ? socket : nullptr);
    submitted_ = context_.events.read_clock();
    // A download under way is not refused; there is at most one such job for each connection.
    context_.events.pool().submit(job_->reader.file().queue, direct ? name{"send"} : name{"read"},
                                  job_, {.referenced = false, .bounded = false});
    deadline_ = context_.events.set_timeout(context_.disk_timeout,
                                            named("storage.timeout", [this] { time_out(); }));
  }

  void finish(http::body_step step) {
    if (step.failure == http::abort_reason::storage) {
      context_.trouble.io_error(job_->subject(), job_->reader.error());
    }
    yield(std::move(step));
  }

  void time_out() {
    context_.events.pool().cancel(*job_);
    context_.trouble.timeout(job_->subject());
    yield({.failure = http::abort_reason::storage});
  }

  void yield(http::body_step step) {
    deadline_.cancel();
    job_->account(time_, submitted_, context_.events.now());
    ready_ = std::move(step);
    waker_->wake();
  }

  stream_context context_;
  waker* waker_;
  std::uint64_t size_;
  std::shared_ptr<slice_job> job_;
  timer deadline_;  // active while the job is in the pool
  time_point submitted_;
  http::storage_time time_;
  http::body_step ready_;
};

}  // namespace

std::unique_ptr<http::body_source> stream_file(const stream_context& context,
                                               std::shared_ptr<const open_file> file,
                                               http::byte_range part, waker& wake) {
  return std::make_unique<file_stream>(context, std::move(file), part, wake);
}

}  // namespace loopserve::storage
