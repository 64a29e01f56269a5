#pragma once
#include <array>

// Every constant that was fitted to data. benchmarks/refit.py writes this file.
namespace spotwise::fitted {

inline constexpr std::array<double, 6> missing_type_merit{0, 5.32, 7.21, 3.56, 1.46, 0.313};
inline constexpr std::array<double, 6> missing_type_chance{-6.05, 15.2, 6.47, 3.94, 2.03, 1.34};
inline constexpr double sure_missing_type{0.754};
inline constexpr double possible_missing_type{0.37};
inline constexpr std::array<double, 8> interval_below{5.63, 0.155, 0.376, 0.721, 0.565, -0.089, 0.778, 0.363};
inline constexpr std::array<double, 8> interval_above{0.116, 1.19, -0.98, 0.115, 0.238, -0.276, 0.007, 0.418};
inline constexpr std::array<double, 7> label{1.13, 0.001, 0.126, 0.134, 2.08, -3.26, 0.233};
inline constexpr std::array<double, 3> doublet{-1.12, 0.473, 0.872};

}  // namespace spotwise::fitted
