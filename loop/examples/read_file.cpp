// A pool thread reads the file, and the callback runs on the loop, in the pending phase.
// Usage: read_file [PATH] [--step]

#include <boost/asio/io_context.hpp>

#include <loopserve/offload.hpp>

#include "example.hpp"

int main(int argc, char** argv) {
  example program{argc, argv};
  boost::asio::io_context context;
  loopserve::loop loop{context, program.options()};

  const std::string path = program.argument_or("/etc/passwd");
  int status = 0;
  loopserve::read_file(loop, path, [&](std::error_code error, const std::string& contents) {
    if (error) {
      std::cerr << path << ": " << error.message() << '\n';
      status = 1;
      return;
    }
    std::cout << "read " << contents.size() << " bytes\n";
  });

  std::cout << "asked for " << path << '\n';
  loop.run();
  return status;
}
