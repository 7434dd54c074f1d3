//===- Harness.cpp - Running PTX in the simulator's tests -----------------===//

#include "Harness.h"
#include "tile/Runtime/CudaDevice.h"

#include <fstream>
#include <random>
#include <sstream>

using namespace tile;
using namespace tile::sim;

Device *sim::getHopper() {
  static Result<std::unique_ptr<CudaDevice>> gpu = CudaDevice::open();
  return gpu && (*gpu)->getCapability() == 90 ? gpu->get() : nullptr;
}

Harness::Harness(SimulatorOptions options) {
  options.onWarning = [this](std::string_view text) {
    warnings.emplace_back(text);
  };
  simulator = createSimulator(std::move(options));
  device = simulator.get();
}

DeviceAddress Harness::upload(std::span<const std::byte> bytes) {
  DeviceAddress address = *device->allocate(bytes.size());
  EXPECT_TRUE(device->write(address, bytes));
  return address;
}

DeviceAddress Harness::addBuffer(std::span<const std::byte> bytes) {
  DeviceAddress address = upload(bytes);
  addPointer(address);
  return address;
}

void Harness::addPointer(DeviceAddress address) {
  auto bytes = std::as_bytes(std::span(&address, 1));
  parameters.emplace_back(bytes.begin(), bytes.end());
}

void Harness::addTensorMap(const TensorMapSpec &spec) {
  Result<TensorMap> map = device->encodeTensorMap(spec);
  ASSERT_TRUE(map) << map.error().message;
  parameters.emplace_back(map->bytes.begin(), map->bytes.end());
}

std::string Harness::run(std::string_view ptx, BlockShape block,
                         uint32_t blocks) {
  Result<std::unique_ptr<Module>> module = simulator->load(ptx, "test.ptx");
  if (!module)
    return module.error().message;
  std::vector<PtxEntry> entries = simulator->getEntries(**module);
  if (device != simulator.get())
    module = device->load(ptx, "test.ptx");
  if (!module)
    return module.error().message;
  Result<std::unique_ptr<Kernel>> kernel =
      (*module)->getKernel(entries.empty() ? "kernel" : entries[0].name);
  if (!kernel)
    return kernel.error().message;
  std::vector<std::span<const std::byte>> spans(parameters.begin(),
                                                parameters.end());
  Status status =
      (*kernel)->launch({{blocks, 1, 1}, block, startsEarly}, spans);
  if (status)
    status = device->synchronize();
  return status ? "" : status.error().message;
}

std::string sim::makeKernel(std::string_view target, std::string_view body,
                            std::string_view moreParameters,
                            std::string_view attributes) {
  return concat(".version 8.8\n.target ", target, R"(
.address_size 64
.extern .shared .align 1024 .b8 smem[];
.visible .entry kernel(.param .u64 a)",
                moreParameters, ") ", attributes, R"( {
  .reg .pred %p<16>, %first; .reg .b16 %h<16>; .reg .f32 %f<256>;
  .reg .b32 %r<256>, %t, %lane, %warp, %block, %smem;
  .reg .b64 %rd<32>, %a; .reg .b128 %q<2>;
  mov.u32 %t, %tid.x; mov.u32 %lane, %laneid; shr.u32 %warp, %t, 5;
  mov.u32 %block, %ctaid.x; setp.eq.u32 %first, %t, 0;
  mov.u32 %smem, smem; ld.param.u64 %a, [a];
)",
                body, "\n  ret;\n}\n");
}

std::string sim::replace(std::string text, std::string_view part,
                         std::string_view by, bool everywhere) {
  size_t at = text.find(part);
  EXPECT_NE(at, text.npos) << "nothing to replace: " << part;
  while (at != text.npos) {
    text.replace(at, part.size(), by);
    at = everywhere ? text.find(part, at + by.size()) : text.npos;
  }
  return text;
}

testing::AssertionResult
sim::mentions(const std::string &message,
              std::initializer_list<std::string_view> parts) {
  for (std::string_view part : parts)
    if (message.find(part) == message.npos)
      return testing::AssertionFailure()
             << "\"" << part << "\" is missing from: " << message;
  return testing::AssertionSuccess();
}

Matrix Matrix::random(unsigned rows, unsigned columns, unsigned seed) {
  std::mt19937 generator(seed);
  Matrix matrix{rows, columns, std::vector<float>(size_t(rows) * columns)};
  for (float &value : matrix.values)
    value = static_cast<float>(generator() % 7) - 3;
  return matrix;
}

Matrix Matrix::transpose() const {
  Matrix result{columns, rows, values};
  for (size_t i = 0; i < values.size(); ++i)
    result.values[i % columns * rows + i / columns] = values[i];
  return result;
}

Matrix Matrix::operator*(const Matrix &other) const {
  size_t width = other.columns;
  Matrix result{rows, other.columns, std::vector<float>(rows * width)};
  for (size_t i = 0; i < values.size(); ++i)
    for (size_t j = 0; j < width; ++j)
      result.values[i / columns * width + j] +=
          values[i] * other.values[i % columns * width + j];
  return result;
}

Bytes Matrix::encode(Type type) const {
  Bytes bytes;
  for (float value : values) {
    uint64_t bits = type.isFloat() ? encodeFloat(type.kind, value)
                                   : uint64_t(int64_t(value));
    for (unsigned i = 0; i < type.getBytes(); ++i)
      bytes.push_back(std::byte(bits >> 8 * i));
  }
  return bytes;
}

std::optional<std::string> sim::readTestData(std::string_view path) {
  if (std::string_view(TILE_TEST_DATA).empty())
    return std::nullopt;
  std::ifstream file(concat(TILE_TEST_DATA, "/", path));
  EXPECT_TRUE(file) << "cannot read " << path;
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::vector<CsvRow> sim::readTable(std::string_view path) {
  std::istringstream text(readTestData(path).value_or(""));
  std::vector<std::string> header;
  std::vector<CsvRow> rows;
  for (std::string line; text >> line;) {
    std::istringstream cells(line);
    bool isHeader = header.empty();
    if (!isHeader)
      rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) {
      if (isHeader)
        header.push_back(cell);
      else
        rows.back().emplace(header.at(rows.back().size()), cell);
    }
  }
  return rows;
}
