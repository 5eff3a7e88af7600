#include "server/admin/token_file.hpp"

#include <gmock/gmock.h>

#include "server/base/errors.hpp"
#include "tests/support/temp_dir.hpp"

namespace loopserve::admin {
namespace {

using namespace std::string_literals;

TEST(token_file, is_read_as_editors_and_shells_save_it) {
  const testing::temp_dir folder;
  for (const std::string& saved : {"k/="s, "k/=\n"s, "k/=\r\n"s, "\n  k/= \t\n\n"s,
                                   "\xEF\xBB\xBFk/=\r\n"s, "\xFF\xFEk\0/\0=\0\r\0\n\0"s}) {
    EXPECT_EQ(read_token(folder.write("token", saved)), "k/=") << ::testing::PrintToString(saved);
  }
}

TEST(token_file, that_cannot_be_used_is_explained_without_quoting_it) {
  const testing::temp_dir folder;
  for (const auto& [file, problem] : {std::pair{folder / "absent", "No such file"},
                                      {folder.path(), "Is a directory"},
                                      {folder.write("blank", " \r\n"), "empty"},
                                      {folder.write("lines", "hush\nhush\n"), "one line"},
                                      {folder.write("huge", std::string(5000, 'x')), "too long"}}) {
    const auto attempt = [&, path = file] { read_token(path); };
    EXPECT_THAT(attempt,
                ::testing::ThrowsMessage<startup_error>(::testing::AllOf(
                    ::testing::HasSubstr(problem), ::testing::Not(::testing::HasSubstr("hush")))));
  }
}

}  // namespace
}  // namespace loopserve::admin
