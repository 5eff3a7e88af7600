#include "stalls/symbols.hpp"

#include <cxxabi.h>
#include <dlfcn.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string_view>

#include <backtrace.h>

namespace loopserve::detail {

namespace {

// Asio's names run to thousands of characters, nearly all of them template arguments.
std::string without_template_arguments(std::string_view full) {
  constexpr std::size_t longest = 240;
  std::string brief;
  int depth = 0;
  for (const char each : full) {
    const bool in_operator = brief.ends_with("operator") || brief.ends_with("operator<");
    if (each == '<' && !in_operator && depth++ == 0) brief += "<>";
    if (depth == 0) brief += each;
    if (each == '>' && depth > 0) --depth;
  }
  return brief.size() <= longest ? brief : brief.substr(0, longest) + "...";
}

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text{
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free};
  return without_template_arguments(text ? text.get() : symbol.c_str());
}

std::string file_and_offset(std::uintptr_t address) {
  Dl_info found{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address comes from a register
  ::dladdr(reinterpret_cast<const void*>(address), &found);
  if (found.dli_sname != nullptr) return demangled(found.dli_sname);
  const std::string_view path = found.dli_fname != nullptr ? found.dli_fname : "";
  std::array<char, 16> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(),
                                  address - reinterpret_cast<std::uintptr_t>(found.dli_fbase), 16)
                        .ptr;
  return std::string{path.substr(path.rfind('/') + 1)} + "+0x" + std::string{digits.data(), end};
}

void ignore_error(void* /*data*/, const char* /*message*/, int /*error*/) {}

void store_symbol(void* data, std::uintptr_t /*pc*/, const char* symbol, std::uintptr_t /*start*/,
                  std::uintptr_t /*size*/) {
  if (symbol != nullptr) *static_cast<std::string*>(data) = symbol;
}

}  // namespace

std::string function_name(std::uintptr_t address) {
  // libbacktrace cannot free its state, so all the watchdogs of a process share one.
  static std::mutex mutex;
  static backtrace_state* const state = ::backtrace_create_state(nullptr, 0, ignore_error, nullptr);
  std::string symbol;
  if (state != nullptr) {
    const std::scoped_lock lock{mutex};
    ::backtrace_syminfo(state, address, store_symbol, ignore_error, &symbol);
  }
  return symbol.empty() ? file_and_offset(address) : demangled(symbol);
}

}  // namespace loopserve::detail
