#include "stalls/symbols.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

#include "system.hpp"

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

// Fewer than asked for if the file is short. Read, not mapped: a file that shrank would fault.
template <class T>
std::vector<T> read_array(const unique_fd& file, std::uint64_t offset, std::size_t count) {
  std::vector<T> items(count);
  const ssize_t got =
      ::pread(file.get(), items.data(), count * sizeof(T), static_cast<off_t>(offset));
  items.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)) / sizeof(T));
  return items;
}

// The symbol that covers `address`, which is as the file counts them; or nothing.
std::string search_symbol_table(const unique_fd& file, std::uintptr_t address) {
  constexpr std::size_t symbols_per_read = 2048;
  constexpr std::size_t longest_symbol = 16384;
  using section = ElfW(Shdr);
  using symbol = ElfW(Sym);

  const auto header = read_array<ElfW(Ehdr)>(file, 0, 1);
  if (header.empty()) return {};
  const auto sections = read_array<section>(file, header[0].e_shoff, header[0].e_shnum);
  const auto table = std::ranges::find(sections, ElfW(Word){SHT_SYMTAB}, &section::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return {};

  for (std::size_t at = 0; at < table->sh_size; at += symbols_per_read * sizeof(symbol)) {
    const std::size_t count = std::min(symbols_per_read, (table->sh_size - at) / sizeof(symbol));
    const auto symbols = read_array<symbol>(file, table->sh_offset + at, count);
    if (symbols.empty()) break;
    for (const symbol& each : symbols) {
      if (ELF64_ST_TYPE(each.st_info) != STT_FUNC || address - each.st_value >= each.st_size) {
        continue;
      }
      const auto text =
          read_array<char>(file, sections[table->sh_link].sh_offset + each.st_name, longest_symbol);
      return {text.begin(), std::ranges::find(text, '\0')};
    }
  }
  return {};
}

std::string file_and_offset(std::string_view path, std::uintptr_t offset) {
  std::array<char, 16> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), offset, 16).ptr;
  return std::string{path.substr(path.rfind('/') + 1)} + "+0x" + std::string{digits.data(), end};
}

}  // namespace

// libbacktrace would do, but it also loads whatever debugging information it finds, and keeps it:
// 21 MiB where libc's is installed.
std::string function_name(std::uintptr_t address) {
  Dl_info found{};
  void* extra = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address comes from a register
  if (::dladdr1(reinterpret_cast<const void*>(address), &found, &extra, RTLD_DL_LINKMAP) == 0) {
    return file_and_offset("", address);
  }
  if (found.dli_sname != nullptr) return demangled(found.dli_sname);

  const auto* object = static_cast<const link_map*>(extra);
  const std::string path = object->l_name[0] != '\0' ? object->l_name : "/proc/self/exe";
  const std::uintptr_t in_file = address - object->l_addr;
  // The kernel's own object has a bare name, and no file.
  const std::string symbol =
      path.find('/') != std::string::npos ? search_symbol_table(open_to_read(path), in_file) : "";
  return symbol.empty() ? file_and_offset(found.dli_fname, in_file) : demangled(symbol);
}

}  // namespace loopserve::detail
