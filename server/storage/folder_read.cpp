#include "server/storage/folder_read.hpp"

#include "server/storage/etag.hpp"
#include "server/storage/timed_job.hpp"

namespace loopserve::storage {
namespace {

// Listings up to this size go before larger ones, so that those cannot shut them out.
constexpr std::size_t small_listing = 64 * 1024;
constexpr std::size_t folder_buffer = 32 * 1024;  // the C library's

}  // namespace

struct refused_listing {
  failure why;
};

/// A listing's text and its shares of the budgets, which go back with it.
class budgeted_text {
 public:
  explicit budgeted_text(const volume& from)
      : work{from.memory},
        listings_{from.listing_memory},
        largest_{
            std::min(from.listing_memory->limit(), from.memory->limit(priority::low) / 8 * 7)} {}

  /// Each of these throws refused_listing if there is no room.
  void reserve(std::size_t bytes) {
    size_ += bytes;
    if (size_ > largest_) throw refused_listing{failure::too_large};
    const bool small = size_ <= small_listing;
    if (!work.grow_to(folder_buffer + size_, small ? priority::middle : priority::low) ||
        (!small && !listings_.grow_to(size_, priority::high))) {
      throw refused_listing{failure::no_memory};
    }
  }

  void reserve_for(const folder_item& item) {
    reserve(160 + 3 * item.name.size());  // the item, and about its line
  }

  void keep(std::string rendered) {
    text = std::move(rendered);
    listings_.shrink_to(text.size());
  }

  std::string text;
  share work;

 private:
  share listings_;
  std::uint64_t largest_;
  std::uint64_t size_ = 0;
};

class folder_read::scan_job final : public timed_job {
 public:
  scan_job(folder_read& parent, std::shared_ptr<volume> from, std::string path,
           listing_options options)
      : timed_job{parent.context_.events},
        parent_{&parent},
        volume_{std::move(from)},
        path_{std::move(path)},
        options_{std::move(options)} {}

  void done() override {
    if (made_.failed == failure::no_memory || made_.failed == failure::no_descriptors) {
      parent_->context_.trouble.refused(made_.failed, parent_->queue_);
    } else if (error_ == ENOENT || error_ == ENOTDIR) {
      made_.kind = entry_kind::missing;
    } else if (error_ == EACCES || error_ == EPERM) {
      made_.kind = entry_kind::forbidden;
      parent_->context_.trouble.hidden(path_,
                                       "the daemon's user may not list it; change its permissions");
    } else if (error_ == ETIMEDOUT) {
      made_.failed = failure::timeout;
      parent_->context_.trouble.timeout(path_);
    } else if (error_ != 0) {
      made_.failed = failure_of(error_);
      parent_->context_.trouble.io_error(path_, error_);
    }
    work_ = {};
    parent_->conclude(std::move(made_));
  }

  std::string_view subject() const override { return path_; }

  std::atomic<bool> unwanted{false};

 private:
  void run() override {
    const auto held = std::make_shared<budgeted_text>(*volume_);
    share descriptors{volume_->descriptors};
    try {
      // The folder, and a walk to where a link leads.
      if (!descriptors.grow_to(1 + volume_->descriptors_of_a_job(), priority::middle)) {
        throw refused_listing{failure::no_descriptors};
      }
      held->reserve(0);
      auto items = scan_folder(*volume_, path_, options_.dotfiles, [&](const folder_item& item) {
        if (unwanted) throw os_error{ECANCELED};
        held->reserve_for(item);
      });
      held->keep(options_.render(items));
      made_.text = {held, held->text};
      made_.etag = content_etag(held->text);
      work_ = std::move(held->work);
    } catch (const os_error& refusal) {
      error_ = refusal.code;
    } catch (const refused_listing& refusal) {
      made_.failed = refusal.why;
    }
  }

  folder_read* parent_;
  std::shared_ptr<volume> volume_;
  std::string path_;
  listing_options options_;
  listing made_;
  share work_;  // until the text is a response's
  int error_ = 0;
};

folder_read::folder_read(const stream_context& context, std::shared_ptr<volume> from,
                         const entry& folder, listing_options options, waker& wake)
    : context_{context},
      waker_{&wake},
      queue_{folder.queue},
      job_{std::make_shared<scan_job>(*this, std::move(from), folder.path, std::move(options))},
      submitted_{context.events.read_clock()} {
  if (!context_.events.pool().submit(folder.queue, "list", job_, {.referenced = false})) {
    context_.trouble.refused(failure::queue_full, folder.queue);
    conclude({.failed = failure::queue_full});
    return;
  }
  deadline_ = context_.events.set_timeout(context_.disk_timeout, named("storage.timeout", [this] {
                                            context_.trouble.timeout(job_->subject());
                                            conclude({.failed = failure::timeout});
                                          }));
}

folder_read::~folder_read() {
  if (!result_) stop();
}

void folder_read::stop() {
  deadline_.cancel();
  job_->unwanted = true;
  context_.events.pool().cancel(*job_);
}

void folder_read::conclude(listing result) {
  stop();
  job_->account(time_, submitted_, context_.events.now());
  result_ = std::move(result);
  waker_->wake();
}

}  // namespace loopserve::storage
