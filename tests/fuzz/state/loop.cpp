#include <link.h>

#include <tuple>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>

#include <loopserve/loop.hpp>

#include "stalls/frame_rules.hpp"
#include "stalls/unwind.hpp"
#include "tests/fuzz/state/subjects.hpp"

namespace loopserve::fuzz {
namespace {

/// Sets, cancels and unreferences timers, from outside the loop and from their own callbacks.
class timer_trial {
 public:
  explicit timer_trial(input steps) : steps_{steps} {}

  void run() {
    while (!steps_.empty()) {
      const auto letter = static_cast<char>(steps_.byte());
      if (letter == 'a') {
        advance(std::chrono::milliseconds{steps_.byte()});
      } else {
        act(letter);
      }
      const auto referenced = std::ranges::count_if(
          models_, [](const model& each) { return each.active && each.referenced; });
      require(events_.kept_alive_by().timers == static_cast<std::size_t>(referenced),
              "the referenced timers keep the loop alive");
    }
    advance(std::chrono::seconds{1});
  }

 private:
  struct model {
    char kind;  // the letter that made it
    duration delay;
    time_point due;
    std::uint64_t order;
    timer id;
    bool active = true;
    bool referenced = true;

    bool is_immediate() const { return kind == 'm'; }
  };

  void act(char letter) {
    const unsigned amount = steps_.byte();
    if (letter == 't' || letter == 'i' || letter == 'm') return add(letter, amount);
    if (letter == 'T') {
      for (unsigned count = 0; count < amount % 32; ++count) add('t', count * amount % 256);
    }
    if (models_.empty()) return;
    model& chosen = models_[models_.size() - 1 - amount % models_.size()];
    require(chosen.id.active() == chosen.active,
            "a timer is active until it fires or is cancelled");
    if (letter == 'c') {
      require(chosen.id.cancel() == std::exchange(chosen.active, false),
              "a timer is cancelled once");
    } else if (letter == 'r') {
      chosen.referenced = !chosen.referenced;
      chosen.referenced ? chosen.id.ref() : chosen.id.unref();
    }
  }

  void add(char kind, unsigned milliseconds) {
    if (models_.size() == 300) return;  // more than one chunk of slots
    const duration delay = std::chrono::milliseconds{kind == 'm' ? 0 : milliseconds};
    const auto fire = [this, index = models_.size()] { on_fire(index); };
    const timer id = kind == 'm'   ? events_.set_immediate(fire)
                     : kind == 'i' ? events_.set_interval(delay, fire)
                                   : events_.set_timeout(delay, fire);
    models_.push_back({kind, delay, time_.now() + delay, next_order_++, id});
  }

  void on_fire(std::size_t index) {
    model& fired = models_[index];
    require(fired.active && fired.due <= time_.now(), "a timer fires only when it is due");
    for (const model& other : models_) {
      require(!other.active || other.is_immediate() != fired.is_immediate() ||
                  std::tie(fired.due, fired.order) <= std::tie(other.due, other.order),
              "timers fire by deadline, and then in the order that they were set");
    }
    fired.active = fired.kind == 'i';
    fired.due = time_.now() + fired.delay;
    fired.order = next_order_++;
    act(static_cast<char>(steps_.byte()));
  }

  void advance(duration span) {
    time_.advance(span);
    const std::uint64_t first_new = next_order_;
    // A loop that nothing keeps alive does not turn.
    const timer keeper = events_.set_timeout(std::chrono::hours{1}, [] {});
    events_.run_turn(false);
    keeper.cancel();
    for (const model& each : models_) {
      require(!each.active || each.due > time_.now() || each.order >= first_new,
              "a turn runs everything that was due when it began");
    }
  }

  input steps_;
  std::vector<model> models_;
  std::uint64_t next_order_ = 0;
  manual_time time_;
  boost::asio::io_context context_;
  loop events_{context_, {.time = &time_}};
};

struct code_segment {
  std::uintptr_t start;
  std::size_t size;
};

/// Of this program and its libraries, whose unwind tables are the only ones that are ever parsed.
std::vector<code_segment> loaded_code() {
  std::vector<code_segment> segments;
  const auto collect = [](dl_phdr_info* object, std::size_t /*size*/, void* into) {
    for (const auto& each : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
      if (each.p_type != PT_LOAD || (each.p_flags & PF_X) == 0) continue;
      static_cast<std::vector<code_segment>*>(into)->push_back(
          {object->dlpi_addr + each.p_vaddr, each.p_memsz});
    }
    return 0;
  };
  ::dl_iterate_phdr(collect, &segments);
  return segments;
}

/// An address in some code, one near the stack, or any number.
std::uintptr_t take_word(input& bytes, std::uintptr_t stack) {
  static const std::vector<code_segment> segments = loaded_code();
  const unsigned kind = bytes.byte();
  if (kind == 's') return stack + bytes.byte();
  if (kind == 'n') return bytes.number(8);
  const code_segment& segment = segments[kind % segments.size()];
  return segment.start + bytes.number(3) % segment.size;
}

}  // namespace

void test_timers(input steps) { timer_trial{steps}.run(); }

void test_unwinding(input words) {
  detail::stack_image image;
  image.top.sp = words.byte() == 'e' ? UINTPTR_MAX - 63 : 0x10000;
  image.top.pc = take_word(words, image.top.sp);
  if (words.byte() % 2 == 1) image.top.frame_pointer = take_word(words, image.top.sp);
  while (!words.empty()) image.words.push_back(take_word(words, image.top.sp));

  const std::vector<std::uintptr_t> frames = detail::unwind(image);
  require(!frames.empty() && frames.size() <= 48 && frames[0] == image.top.pc,
          "a stack starts at the program counter, and is bounded");
  for (const std::uintptr_t each : std::span{frames}.subspan(1)) {
    const auto rules = detail::find_frame_rules(each);
    require(rules && rules->function <= each, "a caller is inside a function");
    require(std::ranges::count(image.words, each + 1) != 0, "a caller comes from the stack");
  }
}

}  // namespace loopserve::fuzz
