#pragma once

#include <algorithm>
#include <cmath>

namespace warpsight::report {

/// The mean of some values and how they vary, in constant memory. Each figure needs a value.
struct Spread {
  void add(double value, double times = 1) {
    count += times;
    sum += times * value;
    squares += times * value * value;
  }

  [[nodiscard]] double mean() const { return sum / count; }
  /// The sum of the squared distances from the mean.
  [[nodiscard]] double scatter() const { return std::max(squares - sum * mean(), 0.0); }
  /// Of these values themselves.
  [[nodiscard]] double deviation() const { return std::sqrt(scatter() / count); }
  /// Of whatever they are a sample of. It needs two.
  [[nodiscard]] double sample_variance() const { return scatter() / (count - 1); }

  double count = 0;
  double sum = 0;
  double squares = 0;
};

}  // namespace warpsight::report
