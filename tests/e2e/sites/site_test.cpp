#include "tests/e2e/sites/site_test.hpp"

#include <csignal>

#include <boost/beast/core/detail/base64.hpp>

namespace loopserve::testing {

void site_test::start_with(std::string_view config, std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--config", outside_.write("site.toml", config)});
  start(flags);
}

void site_test::reload_with(std::string_view config) {
  const auto outcomes = [this] {
    const std::string log = server().errors();
    return lines_of(log, "SIGHUP: reloaded").size() + lines_of(log, "SIGHUP: keeping").size();
  };
  const std::size_t before = outcomes();
  outside_.replace("site.toml", config);
  server().signal(SIGHUP);
  ASSERT_TRUE(eventually([&] { return outcomes() > before; }));
}

std::string site_test::set_password(const std::string& password, int cost) const {
  outside_.replace("users", run_tool({"htpasswd", "-nbBC", std::to_string(cost), "ada", password}));
  return outside_ / "users";
}

std::string site_test::url(const std::string& path) {
  return "http://127.0.0.1:" + std::to_string(server().port()) + path;
}

header_list::value_type login(const std::string& user, const std::string& password) {
  namespace base64 = boost::beast::detail::base64;
  const std::string plain = user + ':' + password;
  std::string encoded(base64::encoded_size(plain.size()), '\0');
  base64::encode(encoded.data(), plain.data(), plain.size());
  return {"Authorization", "Basic " + encoded};
}

header_list navigation() { return {{"Accept", "text/html,application/xhtml+xml,*/*;q=0.8"}}; }

std::string script_of(std::size_t size) {
  std::string text;
  while (text.size() < size) text += "console.log('byte " + std::to_string(text.size()) + "');\n";
  text.resize(size);
  return text;
}

}  // namespace loopserve::testing
