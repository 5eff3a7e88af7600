#include "server/site/password_file.hpp"

#include <crypt.h>

#include <array>
#include <memory>

#include <gmock/gmock.h>

#include "server/base/errors.hpp"
#include "tests/support/temp_dir.hpp"

namespace loopserve::site {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view ada_with_pw = "Basic YWRhOnB3";
constexpr std::string_view ada_with_no = "Basic YWRhOm5v";
constexpr std::string_view bob_with_pw = "Basic Ym9iOnB3";

std::string hash_of_pw(const char* scheme) {
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> salt{};
  ::crypt_gensalt_rn(scheme, 0, nullptr, 0, salt.data(), salt.size());
  const auto scratch = std::make_unique<crypt_data>();
  return ::crypt_r("pw", salt.data(), scratch.get());
}

password_table read_users(std::string_view text) {
  return read_password_file(testing::temp_dir{}.write("users", text));
}

std::string fault_in_users(std::string_view text) {
  try {
    read_users(text);
  } catch (const startup_error& failure) {
    return failure.what();
  }
  return "(accepted)";
}

TEST(password_file, takes_bcrypt_and_the_crypt_family) {
  for (const char* scheme : {"$2y$", "$2b$", "$2a$", "$y$", "$6$", "$5$", "$1$", ""}) {
    const password_table table = read_users("ada:" + hash_of_pw(scheme));
    EXPECT_TRUE(verify_credentials(table, ada_with_pw)) << scheme;
    EXPECT_FALSE(verify_credentials(table, ada_with_no)) << scheme;
    EXPECT_FALSE(verify_credentials(table, bob_with_pw)) << scheme;
  }
}

TEST(password_file, refuses_a_hash_that_was_cut_short) {
  for (const char* scheme : {"$2y$", "$y$", "$6$", "$5$", "$1$"}) {
    std::string hash = hash_of_pw(scheme);
    hash.pop_back();
    EXPECT_THAT(fault_in_users("ada:" + hash), HasSubstr("users:1: the hash is incomplete"))
        << hash;
  }
}

TEST(password_file, may_have_comments_and_come_from_a_windows_editor) {
  const std::string hash = hash_of_pw("$2y$");
  EXPECT_EQ(read_users("\xEF\xBB\xBF# staff\r\n\r\n ada : " + hash + " \r\nbob:" + hash +
                       ":Bob B.\r\nada:" + hash),
            (password_table{{"ada", hash}, {"bob", hash}}));
}

TEST(password_file, names_the_line_and_the_fault_but_never_the_password) {
  const std::string first = "ada:" + hash_of_pw("$2y$") + '\n';
  const std::vector<std::pair<std::string, std::string>> cases{
      {"bob:$apr1$salt$hunter2", "Apache's MD5"},
      {"bob:{SHA}hunter2", "SHA-1"},
      {"bob:hunter2", "the password is not a bcrypt or crypt hash"},
      {"hunter2", "the line is not USER:HASH"},
      {"bob:", "the line is not USER:HASH"},
      {{"b\0o\0b\0", 6}, "this is not plain text"},
      {"ada:" + hash_of_pw("$6$"), "the user already has another password"}};
  for (const auto& [line, fault] : cases) {
    const std::string message = fault_in_users(first + line);
    EXPECT_THAT(message, HasSubstr("users:2: " + fault));
    EXPECT_THAT(message, ::testing::Not(HasSubstr("hunter2")));
  }
  EXPECT_THAT(fault_in_users("# nobody\n"), HasSubstr("has no users"));
  EXPECT_THROW(read_password_file(testing::temp_dir{} / "absent"), startup_error);
}

}  // namespace
}  // namespace loopserve::site
