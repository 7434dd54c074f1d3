//===- Request.h - What all requests for a library kernel have --*- C++ -*-===//

#ifndef TILE_LIBRARY_REQUEST_H
#define TILE_LIBRARY_REQUEST_H

#include "tile/Compiler/Compiler.h"
#include "tile/Language/Parameters.h"
#include "tile/Library/Machine.h"

namespace tile {

/// A size that only a launch gives, written `?`.
constexpr int64_t kDynamicSize = plan::kDynamic;

/// How many bits of its sums a product keeps.
enum class Precision : uint8_t {
  /// Those of its accumulator.
  Full,
  /// Sums of fp8 products stay in the tensor core, which may keep only 14.
  Fast,
};

/// An argument of a library kernel.
struct Operand {
  std::string name;
  ElementType type;
  std::vector<int64_t> shape;
  bool isOutput = false;
  /// In elements. Empty if the operand is dense and row-major.
  std::vector<int64_t> strides = {};
};

class PlanCache;
struct KernelDescription;

/// A problem that a library kernel solves.
class Request {
public:
  enum class Kind : uint8_t { Gemm, Conv, Attention, Rowwise };

  /// Reads an operation's name and its "key=value" words, and verifies them.
  static Result<std::unique_ptr<Request>>
  parse(llvm::StringRef operation, llvm::ArrayRef<std::string> words);
  /// The names that `parse` takes.
  static llvm::ArrayRef<llvm::StringLiteral> getOperations();
  /// True if its `getParameterNames` has that name.
  static bool hasParameter(llvm::StringRef operation, llvm::StringRef name);

  virtual ~Request() = default;

  virtual Kind getKind() const = 0;
  /// The name of the kernel's function.
  virtual std::string getKernelName() const = 0;
  /// As `parse` takes it, with every key.
  virtual std::string str() const = 0;
  /// The error names the key that is wrong.
  virtual Status verify() const = 0;
  virtual std::vector<Operand> getOperands() const = 0;
  /// Only for static sizes.
  virtual double getFlops() const = 0;
  /// The type in which the kernel sums.
  virtual ElementType getAccumulatorType() const { return ElementType::F32; }

  /// The parameters that do not state the problem.
  virtual std::vector<std::string> getParameterNames() const;

  /// The kernel's text, with the parameters set that state the problem.
  virtual Source getTemplate() const = 0;

  /// The kernel that agrees with `fixed`, with all else that the cost model can
  /// choose left open.
  virtual Result<Source> getOpenSource(const Machine &machine,
                                       const ParameterValues &fixed) const;

  /// Up to `count` settings of the other parameters, the one that should be
  /// fastest first. All of them agree with `fixed`, and there is at least one.
  virtual Result<std::vector<ParameterValues>>
  chooseParameters(const Machine &machine, const ParameterValues &fixed,
                   size_t count) const;

  /// The open kernel as text that needs no other file and no parameter.
  Result<Source> generate(const Machine &machine,
                          const ParameterValues &fixed = {}) const;

  /// The template with `chosen`, one of the choices of parameters, set too.
  virtual Source getSource(const ParameterValues &chosen) const;

  /// All that identifies the open kernel.
  Result<KernelDescription> describe(const Machine &machine,
                                     const ParameterValues &fixed = {}) const;

  /// Compiles that kernel, unless `cache` has it. By default that is the
  /// process's own.
  Result<Compilation> compile(const Machine &machine,
                              const ParameterValues &fixed = {},
                              PlanCache *cache = nullptr) const;
};

/// A request's kernel for one machine.
struct KernelDescription {
  Request::Kind kind;
  std::string kernelName;
  /// With their shapes and types.
  std::vector<Operand> operands;
  ElementType accumulator;
  std::string arch;
  Source source;
  /// Of `source`, compiled for the machine: see `getPlanKey`.
  std::string planKey;
};

} // namespace tile

#endif // TILE_LIBRARY_REQUEST_H
