#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <loopserve/name.hpp>
#include <loopserve/published.hpp>

namespace loopserve::metrics {

/// A `Value` for each pair of a name and a group, in fixed memory. Once `Capacity` pairs are
/// known, new names count as "other". One thread calls find(); any may call for_each().
template <class Value, std::size_t Capacity, std::size_t Groups = 1>
class name_table {
 public:
  Value& find(name label, std::size_t group = 0) {
    // The cache is keyed by address, which spares comparing the text.
    const auto address = reinterpret_cast<std::uintptr_t>(label.c_str());
    std::size_t at = ((address + group) * 0x9e3779b97f4a7c15U) >> (64U - cache_bits);
    for (; cache_[at].text != nullptr; at = (at + 1) % cache_.size()) {
      if (cache_[at].text == label.c_str() && cache_[at].group == group) return *cache_[at].value;
    }
    Value& value = find_by_text(label, group);
    if (cached_ < cache_.size() / 2) {
      cache_[at] = {label.c_str(), group, &value};
      ++cached_;
    }
    return value;
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    const std::size_t count = count_.get();
    for (std::size_t i = 0; i < count; ++i) visit(rows_[i].label, rows_[i].group, rows_[i].value);
  }

 private:
  static constexpr unsigned cache_bits = 9;

  struct row {
    name label;
    std::size_t group = 0;
    Value value;
  };

  struct shortcut {
    const char* text = nullptr;
    std::size_t group = 0;
    Value* value = nullptr;
  };

  row* search(name label, std::size_t group) {
    for (std::size_t i = 0; i < count_.get(); ++i) {
      if (rows_[i].group == group && rows_[i].label.view() == label.view()) return &rows_[i];
    }
    return nullptr;
  }

  // The same literal can have a different address in each source file.
  [[gnu::noinline]] Value& find_by_text(name label, std::size_t group) {
    row* found = search(label, group);
    if (found == nullptr && count_.get() >= Capacity) {
      label = "other";
      found = search(label, group);
    }
    if (found == nullptr) {
      found = &rows_[count_.get()];
      found->label = label;
      found->group = group;
      count_.add(1);
    }
    return found->value;
  }

  std::array<shortcut, std::size_t{1} << cache_bits> cache_{};
  std::size_t cached_ = 0;
  published<std::size_t> count_;
  std::array<row, Capacity + Groups> rows_{};  // with room for each group's "other"
};

}  // namespace loopserve::metrics
