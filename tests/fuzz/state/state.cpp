// State machines, each beside a plain model. An input is the letter of a subject, and its steps.

#include <array>

#include "tests/fuzz/state/subjects.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace loopserve::fuzz;
  constexpr auto subjects = std::to_array<subject>({
      {'t', test_timers},
      {'u', test_unwinding},
      {'c', test_cache},
      {'d', test_date_history},
      {'r', test_byte_ring},
  });
  return test_one_of(subjects, {data, size});
}
