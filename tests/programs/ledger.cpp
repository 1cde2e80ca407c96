// A program for the gate. Each -DEDIT=N is one change: up to 9 harmless, and from 10 on slower.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#if EDIT == 1
#define settle reconcile
#define interest accrual
#endif

namespace {

struct Entry {
  int account;
  long cents;
};

struct Rates {
  int by_day[1024];
};

#if EDIT == 2
namespace bank {
#endif
#if EDIT == 12
__attribute__((noinline)) long interest(Rates rates, long cents) {
#else
__attribute__((noinline)) long interest(const Rates& rates, long cents) {
#endif
  long sum = 0;
  for (long day = cents % 900; day < cents % 900 + 20; ++day)
    sum += cents * rates.by_day[day] / 977;
  return sum;
}
#if EDIT == 2
}  // namespace bank
using bank::interest;
#endif

#if EDIT == 3
__attribute__((noinline))
#else
__attribute__((always_inline))
#endif
inline long
checksum(const Entry& entry) {
  long sum = entry.cents;
  for (int round = 0; round < 30; ++round) sum = sum * 31 % 1000003 + entry.account;
  return sum;
}

#if EDIT == 4
__attribute__((always_inline))
#else
__attribute__((noinline))
#endif
inline bool
is_frozen(const std::vector<int>& frozen, int account) {
#if EDIT == 10
  return std::count(frozen.begin(), frozen.end(), account) != 0;
#else
  return std::binary_search(frozen.begin(), frozen.end(), account);
#endif
}

#if EDIT == 13
__attribute__((noinline)) long audit(const Entry& entry) {
  return checksum({entry.account, checksum(entry)});
}
#endif

}  // namespace

long settle(const std::vector<Entry>& entries, const std::vector<int>& frozen, const Rates& rates) {
  std::map<int, long> balances;
  long sum = 0;
  for (const Entry& entry : entries) {
    if (is_frozen(frozen, entry.account)) continue;
#if EDIT == 11
    sum += std::map<int, long>(balances).size() > 1000 ? 1 : 0;
#elif EDIT == 13
    sum += audit(entry) < 0 ? 1 : 0;
#endif
    balances[entry.account] += entry.cents + interest(rates, entry.cents);
    sum += checksum(entry);
  }
  return sum + balances.begin()->second;
}

int main(int count, char** /*words*/) {
  static Rates rates;
  for (int& rate : rates.by_day) rate = count;
  std::vector<int> frozen(2000);
  for (size_t index = 0; index < frozen.size(); ++index)
    frozen[index] = 7 * static_cast<int>(index);
  std::vector<Entry> entries(5000);
  for (size_t index = 0; index < entries.size(); ++index)
    entries[index] = {static_cast<int>(index * 13 % 50), static_cast<long>(index)};
  std::printf("%ld\n", settle(entries, frozen, rates));
}
