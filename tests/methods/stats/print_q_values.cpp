// Reads p-values from standard input and prints their q-values, so that they can be compared with R's.
#include <cstdio>
#include <iostream>
#include <iterator>

#include "methods/stats/testing.hpp"

int main() {
  for (const double q : spotwise::q_values({std::istream_iterator<double>(std::cin), {}})) std::printf("%.9g\n", q);
}
