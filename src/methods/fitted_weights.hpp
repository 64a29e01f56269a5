#pragma once
#include <array>

// Every constant that was fitted to data. benchmarks/refit.py writes this file.
namespace spotwise::fitted {

inline constexpr std::array<double, 9> missing_type{-16.5, 16.6, 11.5, 8.0, -0.78, 0, 0, 0, 0};
inline constexpr double sure_missing_type = 0.75;
inline constexpr double possible_missing_type = 0.4;
inline constexpr std::array<double, 7> label{1.09, 0.1, 0.1, 0.35, 1.34, -5.3, 0.75};
inline constexpr std::array<double, 3> doublet{-1.3, 0.65, 0.8};

}  // namespace spotwise::fitted
