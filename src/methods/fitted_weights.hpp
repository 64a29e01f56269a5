#pragma once
#include <array>

// Every constant that was fitted to data. benchmarks/refit.py writes this file.
namespace spotwise::fitted {

inline constexpr std::array<double, 9> missing_type{-16.5, 16.6, 11.5, 8.0, -0.78, 0, 0, 0, 0};
inline constexpr double sure_missing_type = 0.75;
inline constexpr double possible_missing_type = 0.4;

}  // namespace spotwise::fitted
