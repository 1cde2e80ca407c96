#include <vector>

extern "C" int last_square(int count) {
  std::vector<int> squares(count);
  for (int index = 0; index < count; ++index) squares[index] = index * index;
  return squares.back();
}
