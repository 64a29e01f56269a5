#pragma once
#include "base/views.hpp"

// Row-wise steps between the products. All work in place, and any matrix may be a column slice.
namespace spotwise {

/// rows += bias, then max(0, ·) if `rectify`.
void add_bias(const Matrix& rows, const Vector& bias, bool rectify);

/// The ReLU's backward pass: zeroes `gradients` wherever `outputs` is zero.
void mask_rectified(const Matrix& outputs, const Matrix& gradients);

void softmax_rows(const Matrix& logits);

}  // namespace spotwise
