// Each kind of kernel, launched once from a line whose comment says so.
template <class Value>
__global__ void templated(Value* out) {
  *out = 1;
}
__global__ void plain(int* out) { *out = 2; }
static __global__ void local(int* out) { *out = 3; }
extern "C" __global__ void unmangled(int* out) { *out = 4; }
namespace {
__global__ void hidden(int* out) { *out = 5; }
}  // namespace

// It shares a kernel's name, and is still the user's.
__attribute__((noinline)) void plain(int* out, cudaStream_t stream) {
  plain<<<1, 1, 0, stream>>>(out);  // 1 kernel
  cudaStreamSynchronize(stream);
}

int main() {
  int* out = nullptr;
  cudaMalloc(&out, sizeof *out);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  plain<<<1, 1>>>(out);      // 1 kernel
  templated<<<1, 1>>>(out);  // 1 kernel
  local<<<1, 1>>>(out);      // 1 kernel
  unmangled<<<1, 1>>>(out);  // 1 kernel
  hidden<<<1, 1>>>(out);     // 1 kernel
  plain(out, stream);
  void* arguments[] = {&out};
  cudaLaunchKernel(local, 1, 1, arguments);  // 1 kernel

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  local<<<1, 1, 0, stream>>>(out);  // 3 kernels
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);
  for (int round = 0; round < 3; ++round) cudaGraphLaunch(replay, stream);
  return cudaDeviceSynchronize();
}
