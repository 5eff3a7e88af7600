#include "stalls/unwind.hpp"

#include <array>
#include <cstring>

#include "stalls/frame_rules.hpp"

namespace loopserve::detail {

namespace {

constexpr std::size_t max_frames = 48;
constexpr std::size_t stack_word = sizeof(std::uintptr_t);

std::uintptr_t displaced(std::uintptr_t address, std::int64_t offset) {
  return address + static_cast<std::uintptr_t>(offset);
}

std::optional<std::uintptr_t> word_at(const stack_image& image, std::uintptr_t address) {
  const std::uintptr_t index = (address - image.top.sp) / stack_word;
  return index < image.words.size() ? std::optional{image.words[index]} : std::nullopt;
}

std::optional<registers> caller_at(const stack_image& image, const registers& frame,
                                   const frame_rules& rules, std::uintptr_t cfa) {
  const auto restore = [&](frame_rules::saved_register rule, std::optional<std::uintptr_t> now) {
    if (rule.where == frame_rules::place::unchanged) return now;
    const std::uintptr_t address = displaced(cfa, rule.offset);
    // In an epilogue the register has been popped already, though the table still points there.
    if (rule.where == frame_rules::place::at_offset) {
      return address < frame.sp ? now : word_at(image, address);
    }
    return std::optional<std::uintptr_t>{};
  };
  const auto return_address = restore(rules.return_address, frame.link);
  if (!return_address || *return_address == 0 || cfa < frame.sp) return std::nullopt;
  // One back, into the call: what follows it may belong to another function.
  return registers{*return_address - 1, cfa, restore(rules.frame_pointer, frame.frame_pointer), {}};
}

enum class call_match : std::uint8_t { no, perhaps, exact };

// Whether the instruction that ends at `last_byte` calls `function`.
call_match match_call([[maybe_unused]] std::uintptr_t last_byte,
                      [[maybe_unused]] std::uintptr_t function) {
#ifdef __x86_64__
  std::array<unsigned char, 7> code{};
  const std::uintptr_t first_byte = last_byte + 1 - code.size();
  if (!find_frame_rules(last_byte) || !find_frame_rules(first_byte)) return call_match::no;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): both ends are in loaded code
  std::memcpy(code.data(), reinterpret_cast<const void*>(first_byte), code.size());
  if (code[2] == 0xe8) {
    std::int32_t distance = 0;
    std::memcpy(&distance, &code[3], sizeof distance);
    return displaced(last_byte + 1, distance) == function ? call_match::exact : call_match::perhaps;
  }
  for (const std::size_t start : {0U, 1U, 3U, 4U, 5U}) {
    const bool indirect_call = code[start] == 0xff && (code[start + 1] & 0x38U) == 0x10;
    if (indirect_call) return call_match::perhaps;
  }
#endif
  return call_match::no;
}

std::optional<registers> caller_by_rules(const stack_image& image, const registers& frame,
                                         const frame_rules& rules) {
  std::optional<std::uintptr_t> base;
  if (rules.cfa_base == frame_rules::base::stack_pointer) base = frame.sp;
  if (rules.cfa_base == frame_rules::base::frame_pointer) base = frame.frame_pointer;
  if (!base) return std::nullopt;
  return caller_at(image, frame, rules, displaced(*base, rules.cfa_offset));
}

// Whether the tables lead from `frame` to the outermost frame, or to the end of the image.
bool leads_outwards(const stack_image& image, registers frame) {
  for (std::size_t depth = 0; depth < max_frames; ++depth) {
    const auto rules = find_frame_rules(frame.pc);
    if (!rules) return false;
    if (rules->return_address.where == frame_rules::place::undefined) return true;
    const auto caller = caller_by_rules(image, frame, *rules);
    if (!caller) return depth > 2 && image.words.size() == stack_image::max_words;
    frame = *caller;
  }
  return true;
}

// For a frame that is addressed from a register whose value is unknown. Old return addresses lie
// about in its uninitialised locals, so a candidate must be borne out by the frames beyond it.
std::optional<registers> caller_by_search(const stack_image& image, const registers& frame,
                                          const frame_rules& rules) {
  for (std::uintptr_t cfa = frame.sp + stack_word; word_at(image, cfa); cfa += stack_word) {
    const auto caller = caller_at(image, frame, rules, cfa);
    if (!caller) continue;
    // All the stubs of a PLT share one table entry, so a call names the stub and not the entry.
    if (match_call(caller->pc, frame.pc) == call_match::exact) return caller;
    const call_match match = match_call(caller->pc, rules.function);
    if (match == call_match::exact) return caller;
    if (match == call_match::perhaps && leads_outwards(image, *caller)) return caller;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::uintptr_t> unwind(const stack_image& image) {
  std::vector<std::uintptr_t> addresses;
  for (std::optional<registers> frame = image.top; frame && addresses.size() < max_frames;) {
    const auto rules = find_frame_rules(frame->pc);
    if (rules || addresses.empty()) addresses.push_back(frame->pc);
    if (!rules || rules->return_address.where == frame_rules::place::undefined) break;
    const bool addressable =
        rules->cfa_base == frame_rules::base::stack_pointer ||
        (rules->cfa_base == frame_rules::base::frame_pointer && frame->frame_pointer);
    frame = addressable ? caller_by_rules(image, *frame, *rules)
                        : caller_by_search(image, *frame, *rules);
  }
  return addresses;
}

}  // namespace loopserve::detail
