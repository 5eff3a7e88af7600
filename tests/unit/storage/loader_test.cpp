#include "server/storage/loader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <gtest/gtest.h>

#include <loopserve/loop.hpp>

#include "tests/support/temp_dir.hpp"

namespace loopserve::storage {
namespace {

/// The two jobs of a small file that has to come from the disk, run by hand.
class cold_file : public ::testing::Test {
 public:
  void SetUp() override {
    request.path = "a";
    request.allowed = {files.mounts.current()->find(top.path().native()).point};
    request.may_put_off = true;
    request.near.root =
        std::make_shared<kept_root>(open_root{top.path()}, files.closer, queue_id{});
    // A quick disk can answer before the kernel has looked.
    for (int tries = 0; tries < 100 && result.what != load_result::kind::put_off; ++tries) {
      run_cold();
    }
    if (result.what != load_result::kind::put_off)
      GTEST_SKIP() << top.path() << " lacks RWF_NOWAIT";
    ASSERT_EQ(files.descriptors->used(), 1U);
  }

  void run_cold() {
    const unique_fd file{::open(top.write("a", content).c_str(), O_RDONLY)};
    ::fdatasync(file.get());
    ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
    result = {};
    run();
  }

  void run() { load(files, request, {}, {claims, progress, result}); }

  std::string finish() {
    run();
    EXPECT_FALSE(result.fetching);
    EXPECT_EQ(files.descriptors->used(), 0U);
    return result.what == load_result::kind::loaded ? std::string{result.loaded->content()} : "";
  }

  const std::string content = std::string(100'000, 'x') + "end";
  testing::temp_dir top{"/var/tmp"};
  boost::asio::io_context context;
  loop events{context};
  volume files{{.root = top.path()}, events.pool()};
  load_request request;
  load_claims claims;
  load_progress progress;
  load_result result;
};

TEST_F(cold_file, is_read_whole_by_the_second_job) {
  EXPECT_EQ(finish(), content);
  EXPECT_EQ(result.lacks_watch, true);
}

TEST_F(cold_file, is_read_at_once_when_descriptors_are_in_demand) {
  finish();
  share others{files.descriptors};
  ASSERT_TRUE(others.grow_to(files.descriptors->limit() / 4, priority::low));
  for (int tries = 0; tries < 5; ++tries) {
    run_cold();
    EXPECT_EQ(result.what, load_result::kind::loaded);
  }
}

TEST_F(cold_file, is_looked_up_again_if_it_is_rewritten_in_between) {
  top.write("a", "shorter");
  EXPECT_EQ(finish(), "shorter");
}

TEST_F(cold_file, is_looked_up_again_if_it_is_replaced_in_between) {
  top.replace("a", "another");
  EXPECT_EQ(finish(), "another");
}

}  // namespace
}  // namespace loopserve::storage
