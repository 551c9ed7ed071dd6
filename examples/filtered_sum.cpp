// Where the bag of little bootstraps collapses, and a model of the blocks holds.
// Usage: filtered_sum [TABLES]. The default shows the gap; 200 tables measure it to 0.03.
#include "filtered_sum.hpp"

#include <string>

int main(int argc, char** argv) {
  filtered::compare(argc > 1 ? std::max(1, std::stoi(argv[1])) : 12, 400);
}
