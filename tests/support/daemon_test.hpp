#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/daemon_process.hpp"
#include "tests/support/files.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/text.hpp"

namespace loopserve::testing {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Le;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

/// Past the size that the daemon reads whole, so the file is streamed.
inline constexpr std::size_t streamed_size = 600 * kib;
/// More than socket buffers hold, so a download stays in progress until the client reads it.
inline constexpr std::size_t unbufferable_size = 24 * mib;

/// A folder, and a daemon that serves it. Every test ends by checking that the daemon is still
/// alive and exits cleanly, which also catches a sanitizer's report.
class daemon_test : public ::testing::Test {
 protected:
  /// For a test that is about one protocol. Call it before `start`.
  void speak(protocol spoken) { spoken_ = spoken; }
  /// Serves the folder. The access log is off unless a flag asks for it.
  void start(const std::vector<std::string>& flags = {});
  /// Starts the daemon without waiting for it to serve.
  void launch(const daemon_options& options);
  /// Ends the daemon with SIGTERM, after which its logs are complete.
  void stop();
  void TearDown() override;

  const temp_dir& root() const { return root_; }
  daemon_process& server();

  http_client connect();
  response get(const std::string& target, const header_list& headers = {});
  /// Requests a file until the cache answers, and returns that answer.
  response get_cached(const std::string& target);
  /// A client that has the head of a 200 and reads no further until told to.
  http_client begin_download(const std::string& target);
  /// Writes a file with an old date, which the daemon may send without copying.
  void write_settled(const std::filesystem::path& relative, std::string_view content) const;

 private:
  protocol spoken_ = protocol_under_test();
  temp_dir root_;
  std::optional<daemon_process> server_;
};

/// The rest of a download that `begin_download` began.
response finish_download(http_client& client);

/// Whether the reply is complete, with this body and status. It never prints a long body.
::testing::AssertionResult delivers(const response& reply, std::string_view body, int status = 200);

/// Whether the reply has this status, and explains it briefly in plain text.
::testing::AssertionResult refuses(const response& reply, int status);

}  // namespace loopserve::testing
