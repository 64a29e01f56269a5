#pragma once
#include <array>

// Every constant that was fitted to data. benchmarks/refit.py writes this file.
namespace spotwise::fitted {

inline constexpr std::array<double, 6> missing_type_merit{0, 6.14, 6.92, 3.91, 1.33, -0.007};
inline constexpr std::array<double, 6> missing_type_chance{-5.83, 16, 5.71, 3.33, 1.62, 0.957};
inline constexpr double sure_missing_type{0.702};
inline constexpr double possible_missing_type{0.369};
inline constexpr std::array<double, 8> interval_below{5.74, 0.103, 0.453, 0.747, 0.568, -0.071, 0.778, 0.25};
inline constexpr std::array<double, 8> interval_above{0.16, 1.2, -0.987, 0.128, 0.24, -0.277, 0.014, 0.427};
inline constexpr std::array<double, 7> label{1.13, 0.003, 0.126, 0.132, 2.08, -3.23, 0.232};
inline constexpr std::array<double, 3> doublet{-1.12, 0.473, 0.876};

}  // namespace spotwise::fitted
