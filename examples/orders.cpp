// Profiles the nlohmann JSON library on a small job: read orders, total them, write a summary.
//
//   callcap c++ -O2 -g orders.cpp -o orders && callcap record -- ./orders && callcap report
#include <cecap.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

using nlohmann::json;

static std::string make_input(int count) {
  json orders = json::array();
  for (int id = 0; id < count; ++id) {
    json items = json::array();
    for (int line = 0; line <= id % 5; ++line) {
      items.push_back({{"sku", "item-" + std::to_string((id + line) % 97)},
                       {"quantity", line + 1},
                       {"price", 0.25 * (id % 400)}});
    }
    orders.push_back({{"customer", "customer-" + std::to_string(id % 5000)}, {"items", items}});
  }
  return orders.dump();
}

static json read_orders(const std::string& text) { return json::parse(text); }

static json total_by_customer(const json& orders) {
  json totals = json::object();
  for (const json& order : orders) {
    json& customer = totals[order["customer"].get<std::string>()];
    for (const json& item : order["items"]) {
      customer[item["sku"].get<std::string>()].push_back(item["price"].get<double>() *
                                                         item["quantity"].get<int>());
    }
  }
  return totals;
}

static std::string write_summary(const json& totals) { return totals.dump(2); }

int main() try {
  const std::string input = make_input(60'000);  // Not recorded: it comes before the Start.

  StartCAP();
  CommentMarkProfile(1, "read");
  const json orders = read_orders(input);
  CommentMarkProfile(2, "total");
  const json totals = total_by_customer(orders);
  CommentMarkProfile(3, "write");
  const std::string summary = write_summary(totals);
  StopCAP();

  std::printf("%zu orders, %zu customers, %zu bytes\n", orders.size(), totals.size(),
              summary.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
