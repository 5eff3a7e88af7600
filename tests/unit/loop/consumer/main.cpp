#include <iostream>

#include <boost/asio/io_context.hpp>
#include <prometheus/text_serializer.h>

#include <loopserve/loop.hpp>
#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/watchdog.hpp>

int main() {
  boost::asio::io_context context;
  loopserve::metrics::loop_metrics metrics{{.prefix = "myapp"}};
  loopserve::loop loop{context, {.observer = &metrics}};
  const loopserve::watchdog watchdog{loop};
  loop.set_immediate(loopserve::named("hello", [] {}));
  loop.run();
  prometheus::TextSerializer{}.Serialize(std::cout, metrics.Collect());
}
