#pragma once

#include "tests/fuzz/common/fuzzing.hpp"

namespace loopserve::fuzz {

// What clients send.
void test_head(input bytes);
void test_target(input bytes);
void test_range(input bytes);
void test_date(input bytes);
void test_conditions(input bytes);
void test_negotiation(input bytes);
void test_credentials(input bytes);
void test_proxies(input bytes);
void test_log_line(input bytes);

// What the operator and the kernel write.
void test_setting(input bytes);
void test_config_file(input bytes);
void test_password_file(input bytes);
void test_mount_table(input bytes);
void test_cgroups(input bytes);

}  // namespace loopserve::fuzz
