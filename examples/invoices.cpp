// Totals a day's orders with the nlohmann JSON library. It has a slow spot, which
// docs/tutorial.md finds and mends.
#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>

using nlohmann::json;

static json make_catalog() {
  json catalog;
  for (int number = 0; number < 200; ++number)
    catalog["item-" + std::to_string(number)] = {{"price", 0.5 * number},
                                                 {"taxed", number % 3 != 0}};
  return catalog;
}

static json read_orders() {
  std::string text = "[";
  for (int number = 0; number < 20'000; ++number)
    text += R"({"sku": "item-)" + std::to_string(number % 200) + R"(", "quantity": 2},)";
  text.back() = ']';
  return json::parse(text);
}

static double price_of(const json& shop, const json& order) {
  const json catalog = shop["catalog"];
  const json& entry = catalog[order["sku"].get<std::string>()];
  const double net = entry["price"].get<double>() * order["quantity"].get<int>();
  return entry["taxed"].get<bool>() ? net * 1.2 : net;
}

static double total_of(const json& shop, const json& orders) {
  double total = 0;
  for (const json& order : orders) total += price_of(shop, order);
  return total;
}

int main() try {
  const json shop = {{"catalog", make_catalog()}};
  std::printf("total %.2f\n", total_of(shop, read_orders()));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
