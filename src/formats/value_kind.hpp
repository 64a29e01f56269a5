#pragma once
#include <cstdint>

namespace spotwise {

/// What a stored array holds. Truth values are whole.
enum class ValueKind : std::uint8_t { whole, real, text };

}  // namespace spotwise
