// Compiles tile IR with the C++ libraries, and runs it on the simulator.

#include <tile/Compiler/Compiler.h>
#include <tile/Runtime/Program.h>
#include <tile/Simulator/Simulator.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>

static constexpr const char *kRowSums = R"(
func.func @row_sums(%x: memref<?x8xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %m = memref.dim %x, %c0 : memref<?x8xf32>
  tile.grid (%i) to (%m) step (32) {
    %rows = tile.load %x[%i, %c0] : memref<?x8xf32> -> tensor<32x8xf32>
    %sums = tile.reduce <add> %rows dim 1 : tensor<32x8xf32> -> tensor<32xf32>
    tile.store %sums, %y[%i] : tensor<32xf32>, memref<?xf32>
  }
  return
})";

template <typename T>
static T check(tile::Result<T> result) {
  if (!result) {
    std::fprintf(stderr, "%s\n", result.error().message.c_str());
    std::exit(1);
  }
  return std::move(*result);
}

int main() {
  using tile::Argument, tile::DeviceMemory, tile::ElementType;
  tile::Plan plan = check(tile::compile({kRowSums}, {.arch = "sm_80"})).plan;
  // On a GPU: check(tile::CudaDevice::open()).
  std::unique_ptr<tile::Device> device = tile::createSimulator();
  tile::Program program = check(tile::Program::load(*device, plan));

  std::array<float, 24> x;
  std::array<float, 3> y;
  std::iota(x.begin(), x.end(), 1.0F);
  DeviceMemory input = check(DeviceMemory::allocate(*device, sizeof x));
  DeviceMemory output = check(DeviceMemory::allocate(*device, sizeof y));
  check(device->write(input.getAddress(), std::as_bytes(std::span(x))));
  check(program.launch(std::array{
      Argument::getBuffer(ElementType::F32, input.getAddress(), {3, 8}),
      Argument::getBuffer(ElementType::F32, output.getAddress(), {3})}));
  check(
      device->read(std::as_writable_bytes(std::span(y)), output.getAddress()));
  std::printf("row sums: %g %g %g\n", y[0], y[1], y[2]);
}
