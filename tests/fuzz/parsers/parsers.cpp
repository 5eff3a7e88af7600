// Every parser of text. An input is the letter of a subject, and that subject's bytes.

#include <array>

#include "tests/fuzz/parsers/subjects.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace loopserve::fuzz;
  constexpr auto subjects = std::to_array<subject>({
      {'h', test_head},
      {'t', test_target},
      {'r', test_range},
      {'d', test_date},
      {'c', test_conditions},
      {'n', test_negotiation},
      {'a', test_credentials},
      {'p', test_proxies},
      {'l', test_log_line},
      {'S', test_setting},
      {'F', test_config_file},
      {'P', test_password_file},
      {'M', test_mount_table},
      {'G', test_cgroups},
  });
  return test_one_of(subjects, {data, size});
}
