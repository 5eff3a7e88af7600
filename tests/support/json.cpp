#include "tests/support/json.hpp"

#include <utility>
#include <vector>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace loopserve::testing {

flat_json parse_json(std::string_view text) {
  const boost::json::value document = boost::json::parse(text);
  flat_json scalars;
  std::vector<std::pair<std::string, const boost::json::value*>> unvisited{{"", &document}};
  while (!unvisited.empty()) {
    const auto [path, node] = unvisited.back();
    unvisited.pop_back();
    const std::string prefix = path.empty() ? path : path + '.';
    if (const auto* object = node->if_object()) {
      for (const auto& member : *object) {
        unvisited.emplace_back(prefix + std::string(member.key()), &member.value());
      }
    } else if (const auto* array = node->if_array()) {
      for (std::size_t i = 0; i < array->size(); ++i) {
        unvisited.emplace_back(prefix + std::to_string(i), &array->at(i));
      }
    } else {
      scalars[path] = node->is_string() ? std::string(node->get_string()) : serialize(*node);
    }
  }
  return scalars;
}

}  // namespace loopserve::testing
