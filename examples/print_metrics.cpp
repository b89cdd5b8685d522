// Reads a capture through the public API: print_metrics CAPTURE
#include <iostream>
#include <warpsight/trace.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: print_metrics CAPTURE");
  const auto trace = warpsight::Trace::open(argv[1]);
  for (const warpsight::TraceDevice& device : trace.devices()) {
    std::cout << device.name.value_or("GPU") << ": " << device.metrics.kernel_executions
              << " kernels in " << device.metrics.total_kernel_time.count() << " ns\n";
  }
  for (const std::string& reason : trace.completeness().reasons) std::cerr << reason << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
