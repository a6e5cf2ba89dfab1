#include <cachestore/detail/documents.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace cachestore::detail {
namespace {

using Json = nlohmann::json;

constexpr int max_depth = 256;

/// Follows a document's nesting without building it.
class DepthGauge : public Json::json_sax_t {
 public:
  bool start_object(std::size_t) override { return enter(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }
  bool parse_error(std::size_t, const std::string&, const Json::exception&) override { return false; }

 private:
  bool enter() {
    if (++depth_ > max_depth) throw std::length_error("the JSON is nested more than 256 deep");
    return true;
  }
  bool leave() { return --depth_ >= 0; }

  int depth_ = 0;
};

Json parse(std::string_view document) {
  require_shallow(document);
  return Json::parse(document);
}

}  // namespace

void require_shallow(std::string_view document) {
  if (std::ranges::count_if(document, [](char byte) { return byte == '[' || byte == '{'; }) <= max_depth) return;
  DepthGauge gauge;
  Json::sax_parse(document, &gauge);
}

std::string text_to_document(std::string_view text) { return Json(text).dump(); }

std::string text_from_document(std::string_view document) { return parse(document).get<std::string>(); }

std::string fields_to_document(const Fields& fields) { return Json(fields).dump(); }

Fields fields_from_document(std::string_view document) { return parse(document).get<Fields>(); }

std::vector<std::string> split_document(std::string_view array) {
  const Json parsed = parse(array);
  std::vector<std::string> elements;
  for (const Json& element : parsed.get_ref<const Json::array_t&>()) elements.push_back(element.dump());
  return elements;
}

}  // namespace cachestore::detail
