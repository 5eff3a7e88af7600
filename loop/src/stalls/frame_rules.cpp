// Interprets DWARF call frame instructions, tracking only the three registers that a stack trace
// needs. The runtime's own unwinder cannot start from another thread's registers.

#include "stalls/frame_rules.hpp"

#include <cstring>
#include <string_view>
#include <vector>

namespace loopserve::detail {

struct unwind_bases {
  void* text;
  void* data;
  void* function;
};

// Exported by libgcc and by LLVM's libunwind, but not in GCC's <unwind.h>.
const void* find_description_entry(const void* pc, unwind_bases* bases) __asm__("_Unwind_Find_FDE");

namespace {

#ifdef __aarch64__
constexpr std::uint64_t dwarf_frame_pointer = 29;
constexpr std::uint64_t dwarf_stack_pointer = 31;
#else
constexpr std::uint64_t dwarf_frame_pointer = 6;
constexpr std::uint64_t dwarf_stack_pointer = 7;
#endif

// The DW_CFA_ codes. The last three keep an operand in their low six bits.
enum class cfa : std::uint8_t {
  nop = 0x00,
  advance_loc1 = 0x02,
  advance_loc2 = 0x03,
  advance_loc4 = 0x04,
  offset_extended = 0x05,
  restore_extended = 0x06,
  undefined = 0x07,
  same_value = 0x08,
  in_register = 0x09,
  remember_state = 0x0a,
  restore_state = 0x0b,
  def_cfa = 0x0c,
  def_cfa_register = 0x0d,
  def_cfa_offset = 0x0e,
  def_cfa_expression = 0x0f,
  expression = 0x10,
  offset_extended_sf = 0x11,
  def_cfa_sf = 0x12,
  def_cfa_offset_sf = 0x13,
  val_expression = 0x16,
  negate_ra_state = 0x2d,
  gnu_args_size = 0x2e,
  advance_loc = 0x40,
  offset = 0x80,
  restore = 0xc0,
};

// Reads one length-prefixed entry of the table.
class entry_reader {
 public:
  explicit entry_reader(const unsigned char* entry) : at_{entry}, end_{entry} {
    const auto length = fixed<std::uint32_t>();
    end_ = at_ + length;
  }

  bool done() const { return at_ >= end_; }
  const unsigned char* position() const { return at_; }
  void skip(std::uint64_t count) { at_ += count; }

  template <class T>
  T fixed() {
    T value{};
    std::memcpy(&value, at_, sizeof value);
    at_ += sizeof value;
    return value;
  }

  std::uint64_t uleb() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  std::int64_t offset() { return static_cast<std::int64_t>(uleb()); }

  std::int64_t sleb() {
    const unsigned char* start = at_;
    const std::uint64_t value = uleb();
    const auto bits = static_cast<unsigned>(at_ - start) * 7;
    const bool negative = bits < 64 && (at_[-1] & 0x40U) != 0;
    return static_cast<std::int64_t>(negative ? value | ~std::uint64_t{0} << bits : value);
  }

  std::string_view string() {
    const std::string_view text{reinterpret_cast<const char*>(at_)};
    skip(text.size() + 1);
    return text;
  }

  void skip_pointer(std::uint8_t encoding) {
    switch (encoding & 0x07U) {
      case 1:
        uleb();
        break;
      case 2:
        skip(2);
        break;
      case 3:
        skip(4);
        break;
      default:
        skip(8);
    }
  }

 private:
  const unsigned char* at_;
  const unsigned char* end_;
};

// What the entries of many functions share.
struct common_entry {
  std::uint64_t code_factor = 1;
  std::int64_t data_factor = 1;
  std::uint64_t return_column = 0;
  std::uint8_t pointer_encoding = 0;
  bool augmented = false;
};

// Leaves `in` at the initial instructions.
common_entry read_common_entry(entry_reader& in) {
  common_entry common;
  in.skip(4);
  const auto version = in.fixed<std::uint8_t>();
  const std::string_view augmentation = in.string();
  common.code_factor = in.uleb();
  common.data_factor = in.sleb();
  common.return_column = version == 1 ? in.fixed<std::uint8_t>() : in.uleb();
  common.augmented = augmentation.starts_with('z');
  if (!common.augmented) return common;

  const std::uint64_t size = in.uleb();
  entry_reader data = in;
  in.skip(size);
  for (const char letter : augmentation) {
    if (letter == 'R') common.pointer_encoding = data.fixed<std::uint8_t>();
    if (letter == 'L') data.skip(1);
    if (letter == 'P') data.skip_pointer(data.fixed<std::uint8_t>());
  }
  return common;
}

class frame_interpreter {
 public:
  frame_interpreter(const common_entry& common, std::uintptr_t function, std::uintptr_t pc)
      : common_{common}, location_{function}, pc_{pc} {
    rules_.function = function;
  }

  /// False at an instruction that it does not know.
  bool run(entry_reader in) {
    initial_ = rules_;
    while (!in.done() && location_ <= pc_) {
      const auto byte = in.fixed<std::uint8_t>();
      const auto code = static_cast<cfa>(byte >= 0x40 ? byte & 0xc0U : byte);
      const std::uint64_t operand = byte & 0x3fU;
      if (!step_location(code, operand, in) && !step_cfa(code, in) &&
          !step_register(code, operand, in)) {
        return false;
      }
    }
    return true;
  }

  const frame_rules& rules() const { return rules_; }

 private:
  using place = frame_rules::place;

  bool step_location(cfa code, std::uint64_t operand, entry_reader& in) {
    std::uint64_t distance = 0;
    switch (code) {
      case cfa::advance_loc:
        distance = operand;
        break;
      case cfa::advance_loc1:
        distance = in.fixed<std::uint8_t>();
        break;
      case cfa::advance_loc2:
        distance = in.fixed<std::uint16_t>();
        break;
      case cfa::advance_loc4:
        distance = in.fixed<std::uint32_t>();
        break;
      case cfa::remember_state:
        remembered_.push_back(rules_);
        break;
      case cfa::restore_state:
        if (remembered_.empty()) return false;
        rules_ = remembered_.back();
        remembered_.pop_back();
        break;
      case cfa::gnu_args_size:
        in.uleb();
        break;
      default:
        return code == cfa::nop || code == cfa::negate_ra_state;
    }
    location_ += distance * common_.code_factor;
    return true;
  }

  bool step_cfa(cfa code, entry_reader& in) {
    if (code == cfa::def_cfa_expression) {
      in.skip(in.uleb());
      rules_.cfa_base = frame_rules::base::other;
      return true;
    }
    const bool plain = code == cfa::def_cfa || code == cfa::def_cfa_offset;
    const bool factored = code == cfa::def_cfa_sf || code == cfa::def_cfa_offset_sf;
    if (code == cfa::def_cfa || code == cfa::def_cfa_sf || code == cfa::def_cfa_register) {
      const std::uint64_t column = in.uleb();
      rules_.cfa_base = frame_rules::base::other;
      if (column == dwarf_stack_pointer) rules_.cfa_base = frame_rules::base::stack_pointer;
      if (column == dwarf_frame_pointer) rules_.cfa_base = frame_rules::base::frame_pointer;
    }
    if (plain) rules_.cfa_offset = in.offset();
    if (factored) rules_.cfa_offset = in.sleb() * common_.data_factor;
    return plain || factored || code == cfa::def_cfa_register;
  }

  bool step_register(cfa code, std::uint64_t operand, entry_reader& in) {
    const std::uint64_t column = code == cfa::offset || code == cfa::restore ? operand : in.uleb();
    frame_rules::saved_register& rule = rule_of(rules_, column);
    switch (code) {
      case cfa::offset:
      case cfa::offset_extended:
        rule = {place::at_offset, in.offset() * common_.data_factor};
        return true;
      case cfa::offset_extended_sf:
        rule = {place::at_offset, in.sleb() * common_.data_factor};
        return true;
      case cfa::restore:
      case cfa::restore_extended:
        rule = rule_of(initial_, column);
        return true;
      case cfa::undefined:
        rule = {place::undefined};
        return true;
      case cfa::same_value:
        rule = {place::unchanged};
        return true;
      case cfa::in_register:
        in.uleb();
        rule = {place::other};
        return true;
      case cfa::expression:
      case cfa::val_expression:
        in.skip(in.uleb());
        rule = {place::other};
        return true;
      default:
        return false;
    }
  }

  frame_rules::saved_register& rule_of(frame_rules& rules, std::uint64_t column) {
    if (column == common_.return_column) return rules.return_address;
    return column == dwarf_frame_pointer ? rules.frame_pointer : untracked_;
  }

  common_entry common_;
  std::uintptr_t location_;
  std::uintptr_t pc_;
  frame_rules rules_;
  frame_rules initial_;
  std::vector<frame_rules> remembered_;
  frame_rules::saved_register untracked_;
};

}  // namespace

std::optional<frame_rules> find_frame_rules(std::uintptr_t pc) {
  unwind_bases bases{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address comes from a register
  const void* entry = find_description_entry(reinterpret_cast<const void*>(pc), &bases);
  if (entry == nullptr) return std::nullopt;

  entry_reader own{static_cast<const unsigned char*>(entry)};
  const unsigned char* link = own.position();
  entry_reader shared{link - own.fixed<std::uint32_t>()};
  const common_entry common = read_common_entry(shared);
  own.skip_pointer(common.pointer_encoding);  // the function's start
  own.skip_pointer(common.pointer_encoding);  // and its length
  if (common.augmented) own.skip(own.uleb());

  frame_interpreter interpreter{common, reinterpret_cast<std::uintptr_t>(bases.function), pc};
  if (!interpreter.run(shared) || !interpreter.run(own)) return std::nullopt;
  return interpreter.rules();
}

}  // namespace loopserve::detail
