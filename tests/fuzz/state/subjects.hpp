#pragma once

#include "tests/fuzz/common/fuzzing.hpp"

namespace loopserve::fuzz {

void test_timers(input steps);
void test_unwinding(input words);
void test_cache(input steps);
void test_date_history(input steps);
void test_byte_ring(input steps);

}  // namespace loopserve::fuzz
