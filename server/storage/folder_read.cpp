#include "server/storage/folder_read.hpp"

#include "server/storage/etag.hpp"
#include "server/storage/timed_job.hpp"

namespace loopserve::storage {
namespace {

constexpr std::size_t listing_budget = std::size_t{64} << 20U;
// Listings up to this size are never refused, so that large ones cannot shut them out.
constexpr std::size_t unbudgeted_listing = 64 * 1024;

/// A listing's text and its share of the budget, which goes back with it.
class budgeted_text {
 public:
  explicit budgeted_text(std::shared_ptr<volume> from) : volume_{std::move(from)} {}
  budgeted_text(const budgeted_text&) = delete;
  budgeted_text& operator=(const budgeted_text&) = delete;
  ~budgeted_text() { volume_->listing_bytes -= share_; }

  /// Throws os_error if the budget is spent.
  void reserve_for(const folder_item& item) {
    const std::size_t bytes = 160 + 3 * item.name.size();  // the item, and about its line
    share_ += bytes;
    const std::size_t all = volume_->listing_bytes += bytes;
    if (all > listing_budget && share_ > unbudgeted_listing) {
      throw os_error{share_ > listing_budget ? EFBIG : ENOMEM};
    }
  }

  void keep(std::string rendered) {
    text = std::move(rendered);
    volume_->listing_bytes += text.size() - share_;
    share_ = text.size();
  }

  std::string text;

 private:
  std::shared_ptr<volume> volume_;
  std::size_t share_ = 0;
};

}  // namespace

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
    if (error_ == ENOENT || error_ == ENOTDIR) {
      made_.kind = entry_kind::missing;
    } else if (error_ == EACCES || error_ == EPERM) {
      made_.kind = entry_kind::forbidden;
      parent_->context_.trouble.hidden(path_,
                                       "the daemon's user may not list it; change its permissions");
    } else if (error_ == EFBIG) {
      made_.failed = failure::too_large;
    } else if (error_ == ETIMEDOUT) {
      made_.failed = failure::timeout;
      parent_->context_.trouble.timeout(path_);
    } else if (error_ != 0) {
      made_.failed = failure_of(error_);
      parent_->context_.trouble.io_error(path_, error_);
    }
    parent_->conclude(std::move(made_));
  }

  std::string_view subject() const override { return path_; }

  std::atomic<bool> unwanted{false};

 private:
  void run() override {
    const auto held = std::make_shared<budgeted_text>(volume_);
    try {
      auto items = scan_folder(*volume_, path_, options_.dotfiles, [&](const folder_item& item) {
        if (unwanted) throw os_error{ECANCELED};
        held->reserve_for(item);
      });
      held->keep(options_.render(items));
      made_.text = {held, held->text};
      made_.etag = content_etag(held->text);
    } catch (const os_error& failure) {
      error_ = failure.code;
    }
  }

  folder_read* parent_;
  std::shared_ptr<volume> volume_;
  std::string path_;
  listing_options options_;
  listing made_;
  int error_ = 0;
};

folder_read::folder_read(const stream_context& context, std::shared_ptr<volume> from,
                         const entry& folder, listing_options options, waker& wake)
    : context_{context},
      waker_{&wake},
      job_{std::make_shared<scan_job>(*this, std::move(from), folder.path, std::move(options))},
      submitted_{context.events.read_clock()} {
  if (!context_.events.pool().submit(folder.queue, "list", job_, {.referenced = false})) {
    context_.trouble.full_queue("of /" + folder.path);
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
