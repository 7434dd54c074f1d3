//===- CublasLt.cpp - cuBLASLt as the peer of gemm ------------------------===//

#include "CublasLtApi.h"
#include "Peer.h"
#include "PeerTypes.h"
#include "tile/Library/Gemm.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Casting.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tile;
using namespace tile::cublas;
using llvm::formatv;

constexpr uint64_t kWorkspaceBytes = uint64_t{256} << 20;
/// How many of the heuristic's algorithms are timed.
constexpr int kSuggestions = 12;

namespace {

template <typename T>
using Owned = std::unique_ptr<T, Code (*)(T *)>;

/// The descriptors of one product. cuBLAS is column-major, so it sees every
/// matrix transposed, and computes c' = b' * a'.
struct Product {
  Owned<Matmul> matmul;
  /// Of a, b and c.
  std::vector<Owned<MatrixLayout>> layouts;
  std::vector<void *> pointers;
  /// The bits of 1 and 0 in the accumulator's type.
  uint64_t alpha = 0;
  uint64_t beta = 0;
};

class CublasLt final : public Peer {
public:
  Status open(CudaDevice &device);

  Result<PeerAlgorithms>
  getAlgorithms(const Request &request,
                std::span<const Argument> arguments) override;

private:
  Status check(Code code, llvm::StringRef action) const;
  Result<Owned<MatrixLayout>> describe(const Argument &matrix) const;
  Result<std::shared_ptr<Product>> describe(const GemmRequest &gemm,
                                            std::span<const Argument> arguments,
                                            bool accumulatesFast) const;
  Result<std::vector<Contender>>
  suggest(const std::shared_ptr<Product> &product, uint32_t reductions,
          int count) const;
  Status run(const Product &product, const Algorithm &algorithm) const;

  Api api{};
  DeviceMemory workspace;
  Owned<Context> context{nullptr, nullptr};
};

} // namespace

static Result<Api> loadApi() {
  auto library = VendorLibrary::open(
      "cuBLASLt", "TILE_CUBLASLT", {"libcublasLt.so.13", "libcublasLt.so.12"});
  if (!library)
    return library.error();
  auto bind = [&](auto &function, llvm::StringRef name) {
    library->bind(function, "cublasLt" + name);
  };
  Api api{};
  bind(api.create, "Create");
  bind(api.destroy, "Destroy");
  bind(api.getStatusString, "GetStatusString");
  bind(api.matmulDescCreate, "MatmulDescCreate");
  bind(api.matmulDescDestroy, "MatmulDescDestroy");
  bind(api.matmulDescSetAttribute, "MatmulDescSetAttribute");
  bind(api.matrixLayoutCreate, "MatrixLayoutCreate");
  bind(api.matrixLayoutDestroy, "MatrixLayoutDestroy");
  bind(api.matrixLayoutSetAttribute, "MatrixLayoutSetAttribute");
  bind(api.matmulPreferenceCreate, "MatmulPreferenceCreate");
  bind(api.matmulPreferenceDestroy, "MatmulPreferenceDestroy");
  bind(api.matmulPreferenceSetAttribute, "MatmulPreferenceSetAttribute");
  bind(api.matmulAlgoGetHeuristic, "MatmulAlgoGetHeuristic");
  bind(api.matmul, "Matmul");
  if (!library->getStatus())
    return library->getStatus().error();
  return api;
}

static ComputeType getComputeType(const GemmRequest &gemm) {
  switch (gemm.getAccumulatorType()) {
  case ElementType::I32:
    return ComputeType::I32;
  case ElementType::F16:
    return ComputeType::F16;
  case ElementType::F64:
    return ComputeType::F64;
  default:
    return gemm.tf32 ? ComputeType::TF32 : ComputeType::F32;
  }
}

static bool hasFp8Inputs(const GemmRequest &gemm) {
  return isFloat(gemm.dtype) && getElementBytes(gemm.dtype) == 1;
}

template <typename Object, typename Attribute, typename Value>
static Code set(Code (*setter)(Object *, Attribute, const void *, size_t),
                Object *object, Attribute attribute, Value value) {
  return setter(object, attribute, &value, sizeof value);
}

Status CublasLt::check(Code code, llvm::StringRef action) const {
  if (code == Code::Success)
    return {};
  return Error{
      formatv("cuBLASLt cannot {0}: {1}", action, api.getStatusString(code))};
}

Status CublasLt::open(CudaDevice &device) {
  Result<Api> loaded = loadApi();
  if (!loaded)
    return loaded.error();
  api = *loaded;
  auto memory = DeviceMemory::allocate(device, kWorkspaceBytes);
  if (!memory)
    return memory.error();
  workspace = std::move(*memory);
  if (Status current = device.makeCurrent(); !current)
    return current;
  Context *created = nullptr;
  Status status = check(api.create(&created), "start");
  context = {created, api.destroy};
  return status;
}

Result<Owned<MatrixLayout>> CublasLt::describe(const Argument &matrix) const {
  int64_t rows = matrix.sizes.back();
  int64_t columns = matrix.sizes.end()[-2];
  MatrixLayout *layout = nullptr;
  Code code = api.matrixLayoutCreate(
      &layout, getDataType<DataType>(matrix.type), rows, columns, rows);
  Owned<MatrixLayout> owned(layout, api.matrixLayoutDestroy);
  bool isBatched = matrix.sizes.size() == 3;
  if (code == Code::Success && isBatched)
    code =
        set(api.matrixLayoutSetAttribute, layout, LayoutAttribute::BatchCount,
            static_cast<int32_t>(matrix.sizes.front()));
  if (code == Code::Success && isBatched)
    code = set(api.matrixLayoutSetAttribute, layout,
               LayoutAttribute::BatchStride, int64_t{rows * columns});
  if (Status status = check(code, "describe a matrix"); !status)
    return status.error();
  return owned;
}

Result<std::shared_ptr<Product>>
CublasLt::describe(const GemmRequest &gemm, std::span<const Argument> arguments,
                   bool accumulatesFast) const {
  ElementType acc = gemm.getAccumulatorType();
  Matmul *matmul = nullptr;
  Code code = api.matmulDescCreate(&matmul, getComputeType(gemm),
                                   getDataType<DataType>(acc));
  auto product = std::make_shared<Product>(
      Product{{matmul, api.matmulDescDestroy}, {}, {}, encodeReal(acc, 1)});
  if (code == Code::Success)
    code = set(api.matmulDescSetAttribute, matmul, MatmulAttribute::TransposeA,
               int32_t{gemm.transposeB});
  if (code == Code::Success)
    code = set(api.matmulDescSetAttribute, matmul, MatmulAttribute::TransposeB,
               int32_t{gemm.transposeA});
  if (code == Code::Success && accumulatesFast)
    code = set(api.matmulDescSetAttribute, matmul,
               MatmulAttribute::FastAccumulation, int8_t{1});
  if (Status status = check(code, "describe the product"); !status)
    return status.error();

  for (const Argument &matrix : arguments) {
    auto layout = describe(matrix);
    if (!layout)
      return layout.error();
    product->layouts.push_back(std::move(*layout));
    product->pointers.push_back(reinterpret_cast<void *>(matrix.bits));
  }
  return product;
}

Status CublasLt::run(const Product &product, const Algorithm &algorithm) const {
  const auto &layouts = product.layouts;
  const auto &pointers = product.pointers;
  return check(api.matmul(context.get(), product.matmul.get(), &product.alpha,
                          pointers[1], layouts[1].get(), pointers[0],
                          layouts[0].get(), &product.beta, pointers[2],
                          layouts[2].get(), pointers[2], layouts[2].get(),
                          &algorithm,
                          reinterpret_cast<void *>(workspace.getAddress()),
                          kWorkspaceBytes, /*stream=*/nullptr),
               "multiply");
}

/// The heuristic's first `count` algorithms, less those that refuse to start.
/// Each has run once, which loads its code.
Result<std::vector<Contender>>
CublasLt::suggest(const std::shared_ptr<Product> &product, uint32_t reductions,
                  int count) const {
  Preference *preference = nullptr;
  Code code = api.matmulPreferenceCreate(&preference);
  Owned<Preference> owned(preference, api.matmulPreferenceDestroy);
  if (code == Code::Success)
    code = set(api.matmulPreferenceSetAttribute, preference,
               PreferenceAttribute::WorkspaceBytes, kWorkspaceBytes);
  if (code == Code::Success)
    code = set(api.matmulPreferenceSetAttribute, preference,
               PreferenceAttribute::ReductionSchemes, reductions);
  if (Status status = check(code, "take preferences"); !status)
    return status.error();

  std::vector<Suggestion> suggestions(count);
  const auto &layouts = product->layouts;
  int found = 0;
  code = api.matmulAlgoGetHeuristic(
      context.get(), product->matmul.get(), layouts[1].get(), layouts[0].get(),
      layouts[2].get(), layouts[2].get(), preference, count, suggestions.data(),
      &found);
  std::vector<Contender> contenders;
  if (code == Code::NotSupported || code == Code::InvalidValue)
    return contenders;
  if (Status status = check(code, "choose an algorithm"); !status)
    return status.error();

  for (const Suggestion &suggestion : std::span(suggestions).first(found)) {
    Contender contender{[this, product, algorithm = suggestion.algorithm] {
      return run(*product, algorithm);
    }};
    if (suggestion.state == Code::Success && contender.submit())
      contenders.push_back(std::move(contender));
  }
  return contenders;
}

Result<PeerAlgorithms>
CublasLt::getAlgorithms(const Request &request,
                        std::span<const Argument> arguments) {
  const auto &gemm = llvm::cast<GemmRequest>(request);
  bool isPlain = !gemm.epilogue.bias &&
                 gemm.epilogue.activation == GemmEpilogue::Activation::None;
  PeerAlgorithms algorithms{isPlain ? "cublas" : "cublas-no-epilogue"};
  auto collect = [&](bool accumulatesFast, uint32_t reductions,
                     int count) -> Status {
    auto product =
        describe(gemm, std::array{arguments[0], arguments[1], arguments.back()},
                 accumulatesFast);
    if (!product)
      return product.error();
    auto suggested = suggest(*product, reductions, count);
    if (!suggested)
      return suggested.error();
    llvm::append_range(algorithms.candidates, *suggested);
    return {};
  };
  // The first one is the reference, so it must not round its partial sums.
  Status status = collect(false, kReduceInComputeType, 1);
  if (status)
    status = collect(false, kReduceInAnyWay, kSuggestions);
  if (status && hasFp8Inputs(gemm) && gemm.precision == Precision::Fast)
    status = collect(true, kReduceInAnyWay, kSuggestions);
  if (!status)
    return status.error();
  if (isPlain && !algorithms.candidates.empty())
    algorithms.reference = algorithms.candidates.front();
  return algorithms;
}

Result<std::unique_ptr<Peer>> tile::openCublasLt(CudaDevice &device) {
  auto peer = std::make_unique<CublasLt>();
  if (Status opened = peer->open(device); !opened)
    return opened.error();
  return {std::move(peer)};
}
