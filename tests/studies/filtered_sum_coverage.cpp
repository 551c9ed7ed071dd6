// Coverage of a filtered sum's 95% intervals, from 400 of 2000 blocks. It fails unless plain BLB
// covers less than 0.55, and the exact hierarchical model at least 0.92 with a width below 2.
#include "../../examples/filtered_sum.hpp"

int main() {
  const auto [blb, subsets, bags, exact] = filtered::compare(200, 400);
  return blb.coverage < 0.55 && exact.coverage >= 0.92 && exact.median_width() < 2 ? 0 : 1;
}
