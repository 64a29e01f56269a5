#pragma once
#include <array>

// Every constant that was fitted to data. benchmarks/refit.py writes this file.
namespace spotwise::fitted {

inline constexpr std::array<double, 6> missing_type_merit{0, 6.14, 6.92, 3.91, 1.33, -0.007};
inline constexpr std::array<double, 6> missing_type_chance{-5.83, 16, 5.71, 3.33, 1.62, 0.957};
inline constexpr double sure_missing_type{0.702};
inline constexpr double possible_missing_type{0.369};
inline constexpr std::array<double, 8> interval_below{5.44, 0.243, 0.294, 0.719, 0.553, -0.087, 0.735, 0.4};
inline constexpr std::array<double, 8> interval_above{0.105, 1.15, -0.932, 0.09, 0.236, -0.275, 0.009, 0.428};
inline constexpr std::array<double, 7> label{1.11, 0.029, 0.114, 0.131, 2.11, -3.28, 0.236};
inline constexpr std::array<double, 3> doublet{-1.12, 0.473, 0.877};

}  // namespace spotwise::fitted
