// The library compiles where min and max are macros, as windows.h makes them. The standard headers
// come first because libstdc++ does not.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <span>
#include <stop_token>
#include <thread>
#include <unordered_map>

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

#include "hastings/hastings.hpp"

int main() {}
