#include "stalls/running_stack.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <stdexcept>
#include <string>
#include <thread>

namespace loopserve::detail {

struct running_stack::mailbox {
  enum class stage : std::uint8_t { vacant, quiet, requested, copying, answered };

  std::atomic<stage> state{stage::vacant};
  std::uintptr_t stack_low = 0;
  std::uintptr_t stack_high = 0;
  std::uintptr_t* words = nullptr;
  std::size_t word_count = 0;
  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
  std::uintptr_t frame_pointer = 0;
  std::uintptr_t link = 0;

  bool advance(stage from, stage to) { return state.compare_exchange_strong(from, to); }
};

namespace {

using mailbox_stage = running_stack::mailbox::stage;

// Static, so that a late signal never finds freed memory. A process with more loops than this gets
// no stacks from the rest while they compute.
std::array<running_stack::mailbox, 256> stack_mailboxes;

// The stack also holds guard zones, and variables that other threads are writing. Unwinding uses
// neither.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] void copy_stack(running_stack::mailbox& box) {
  box.word_count = 0;
  // On a stack of unknown extent, such as a fiber's, copying could fault.
  if (box.sp < box.stack_low || box.sp >= box.stack_high) return;
  const std::size_t available = (box.stack_high - box.sp) / sizeof(std::uintptr_t);
  box.word_count = available < stack_image::max_words ? available : stack_image::max_words;
  // Volatile, or the loop would become a call to memcpy.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address comes from a register
  const auto* from = reinterpret_cast<const volatile std::uintptr_t*>(box.sp);
  for (std::size_t i = 0; i < box.word_count; ++i) box.words[i] = from[i];
}

void on_stack_signal(int /*signal*/, siginfo_t* info, void* context) {
  const auto index = static_cast<std::size_t>(info->si_value.sival_int);
  if (info->si_code != SI_TIMER || index >= stack_mailboxes.size()) return;
  running_stack::mailbox& box = stack_mailboxes[index];
  if (!box.advance(mailbox_stage::requested, mailbox_stage::copying)) return;

  [[maybe_unused]] const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  box.pc = static_cast<std::uintptr_t>(machine.gregs[REG_RIP]);
  box.sp = static_cast<std::uintptr_t>(machine.gregs[REG_RSP]);
  box.frame_pointer = static_cast<std::uintptr_t>(machine.gregs[REG_RBP]);
#elif defined(__aarch64__)
  box.pc = machine.pc;
  box.sp = machine.sp;
  box.frame_pointer = machine.regs[29];
  box.link = machine.regs[30];
#endif
  copy_stack(box);
  box.state.store(mailbox_stage::answered);
}

}  // namespace

void claim_stack_signal(int signal) {
  struct sigaction wanted{};
  wanted.sa_sigaction = on_stack_signal;
  wanted.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  struct sigaction present{};
  const bool free = ::sigaction(signal, nullptr, &present) == 0 &&
                    (present.sa_handler == SIG_DFL || present.sa_handler == SIG_IGN ||
                     present.sa_sigaction == on_stack_signal);
  if (!free || ::sigaction(signal, &wanted, nullptr) != 0) {
    throw std::invalid_argument{"loopserve: signal " + std::to_string(signal) +
                                " is in use or cannot be handled; give the watchdog another"};
  }
}

void unblock_signal(int signal) {
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
}

running_stack::running_stack(const thread_identity& thread, int signal) {
  if (signal == 0) return;
  auto* const box = std::ranges::find_if(stack_mailboxes, [](mailbox& each) {
    return each.advance(mailbox_stage::vacant, mailbox_stage::quiet);
  });
  if (box == stack_mailboxes.end()) return;

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event.sigev_value.sival_int = static_cast<int>(box - stack_mailboxes.begin());
  event._sigev_un._tid = thread.id;  // glibc 2.36 has no public name for this field
  if (::timer_create(thread.cpu_clock, &event, &timer_) != 0) {
    box->state.store(mailbox_stage::vacant);
    return;
  }
  box->stack_low = thread.stack_low;
  box->stack_high = thread.stack_high;
  mailbox_ = box;
}

running_stack::~running_stack() {
  if (mailbox_ == nullptr) return;
  cancel();
  ::timer_delete(timer_);
  mailbox_->state.store(mailbox_stage::vacant);
}

void running_stack::set_timer(long nanoseconds) {
  const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = nanoseconds}};
  ::timer_settime(timer_, 0, &once, nullptr);
}

void running_stack::request() {
  if (mailbox_ == nullptr || mailbox_->state.load() != mailbox_stage::quiet) return;
  buffer_.resize(stack_image::max_words);
  mailbox_->words = buffer_.data();
  mailbox_->state.store(mailbox_stage::requested);
  // A timer that has expired by the time it is set would fire at once, asleep or not.
  constexpr long soon = 200'000;
  set_timer(soon);
}

std::optional<stack_image> running_stack::take() {
  if (mailbox_ == nullptr || mailbox_->state.load() != mailbox_stage::answered) return std::nullopt;
  stack_image image{{mailbox_->pc, mailbox_->sp, mailbox_->frame_pointer, mailbox_->link},
                    std::move(buffer_)};
  image.words.resize(mailbox_->word_count);
  mailbox_->state.store(mailbox_stage::quiet);
  return image;
}

void running_stack::cancel() {
  if (mailbox_ == nullptr || mailbox_->state.load() == mailbox_stage::quiet) return;
  set_timer(0);
  while (!mailbox_->advance(mailbox_stage::requested, mailbox_stage::quiet) && !take()) {
    std::this_thread::sleep_for(std::chrono::microseconds{100});
  }
}

}  // namespace loopserve::detail
