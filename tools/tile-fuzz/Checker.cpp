//===- Checker.cpp - Compares a test program with the reference -----------===//

#include "Checker.h"
#include "FactCheck.h"
#include "Features.h"
#include "Generator.h"
#include "LanguagePrograms.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "tile/Compiler/Facts.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Reference/Interpreter.h"
#include "tile/Runner/Run.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <set>

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

static int64_t getInteger(Attribute attribute) {
  auto integer = dyn_cast_if_present<IntegerAttr>(attribute);
  return integer ? integer.getValue().trySExtValue().value_or(0) : 0;
}

/// All of an array's storage, by position.
static auto getStoragePositions(const Array &array) {
  int64_t count =
      getStorageElements(array.getType(), std::ssize(array.getStorage()));
  return llvm::seq(-array.getOffset(), count - array.getOffset());
}

/// Sets the elements from a number, or from as many as there are.
static Status assign(const Array &array, Attribute values) {
  SmallVector<Attribute> numbers = {values};
  if (auto dense = dyn_cast<DenseElementsAttr>(values))
    numbers = llvm::to_vector(dense.getValues<Attribute>());
  if ((numbers.size() != 1 && std::ssize(numbers) != array.getNumElements()) ||
      !llvm::all_of(numbers, llvm::IsaPred<FloatAttr, IntegerAttr>))
    return Error{"an argument needs one number, or one for each element"};
  size_t next = 0;
  array.forEachPosition([&](int64_t position) {
    Attribute number = numbers[next++ % numbers.size()];
    if (auto real = dyn_cast<FloatAttr>(number))
      array.setReal(position, real.getValueAsDouble());
    else
      array.setBits(position,
                    encodeInteger(array.getType(), getInteger(number)));
  });
  return {};
}

static Result<Array> createArgument(func::FuncOp function, unsigned index) {
  Type type = function.getArgumentTypes()[index];
  std::optional<ElementType> element =
      getRuntimeType(getElementTypeOrSelf(type));
  if (!element)
    return Error{"an argument has a type that no launch takes"};

  auto getList = [&](StringRef name, ArrayRef<int64_t> otherwise) {
    auto list = function.getArgAttrOfType<ArrayAttr>(index, name);
    if (!list)
      return otherwise.vec();
    return ArrayRef<int64_t>(llvm::map_to_vector(list, getInteger)).vec();
  };
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return Array::createScalar(
        *element,
        encodeInteger(*element,
                      getInteger(function.getArgAttr(index, kValueAttr))));

  std::vector<int64_t> shape = getList(kShapeAttr, memref.getShape());
  if (ShapedType::isDynamicShape(shape))
    return Error{llvm::formatv("argument {0} needs '{1}'", index, kShapeAttr)};
  std::vector<int64_t> strides =
      getList(kStridesAttr, getRowMajorStrides(shape));
  int64_t offset = getInteger(function.getArgAttr(index, kOffsetAttr));
  if (strides.size() != shape.size() || offset < 0)
    return Error{
        llvm::formatv("argument {0} has wrong strides or offset", index)};
  // The simulator sees any access past the end, but a GPU needs this margin.
  int64_t after = index % 2 ? 64 : 0;
  Result<Array> array =
      Array::createStrided(*element, shape, strides, offset, after);
  if (!array)
    return array;
  uint64_t unused = isFloat(*element)
                        ? encodeReal(*element, NAN)
                        : encodeInteger(*element, 0x5555555555555555);
  for (int64_t position : getStoragePositions(*array))
    array->setBits(position, unused);
  array->fillRandomIntegers(index, -kMemoryBound, kMemoryBound);
  if (Attribute least = function.getArgAttr(index, kRealsAttr)) {
    auto from = static_cast<double>(getInteger(least));
    array->fillRandom(index);
    array->forEachPosition([&](int64_t position) {
      array->setReal(position,
                     from + ((1 - from) * (array->getReal(position) + 1) / 2));
    });
  }
  if (Attribute data = function.getArgAttr(index, kDataAttr))
    if (Status status = assign(*array, data); !status)
      return status.error();
  return array;
}

static Result<std::vector<Array>> createArguments(func::FuncOp function) {
  std::vector<Array> arrays;
  DenseMap<Attribute, unsigned> firstOfArray;
  for (unsigned index = 0; index < function.getNumArguments(); ++index) {
    Attribute name = function.getArgAttr(index, kArrayAttr);
    unsigned first =
        name ? firstOfArray.try_emplace(name, index).first->second : index;
    Result<Array> array =
        first < index ? arrays[first] : createArgument(function, index);
    if (!array)
      return array.error();
    arrays.push_back(*array);
  }
  return arrays;
}

/// What a program has printed, line by line in no order.
using Printed = std::multiset<std::string>;

static auto collectInto(Printed &printed) {
  return [&printed](std::string_view text) {
    for (StringRef line : llvm::split(StringRef(text).rtrim('\n'), '\n'))
      printed.emplace(line);
  };
}

static Result<std::shared_ptr<Device>> openDevice(DeviceKind kind,
                                                  Printed &printed) {
  if (kind == DeviceKind::Simulator)
    return std::shared_ptr<Device>(
        createSimulator({.workerThreads = 1, .onPrint = collectInto(printed)}));
  // A context takes long to create, so it serves all of a worker's programs.
  static std::shared_ptr<Device> gpu;
  if (!gpu) {
    Result<std::unique_ptr<CudaDevice>> opened = CudaDevice::open();
    if (!opened)
      return opened.error();
    gpu = std::move(*opened);
  }
  return gpu;
}

static Verdict compileAndRun(const Source &source, func::FuncOp function,
                             const CheckOptions &options,
                             const std::string &arch, ArrayRef<Array> arrays,
                             Printed &printed) {
  auto failWith = [](const auto &result) {
    return Verdict{Outcome::DeviceError, result.error().message};
  };
  Result<std::shared_ptr<Device>> device = openDevice(options.device, printed);
  if (!device)
    return failWith(device);
  Result<plan::Entry> signature = readSignature(source, function.getName());
  if (!signature)
    return {Outcome::CompileError, signature.error().message};
  Result<DeviceArguments> arguments =
      DeviceArguments::upload(**device, arrays, signature->arguments);
  if (!arguments)
    return failWith(arguments);

  CompileOptions compileOptions = {arch, function.getName().str(),
                                   /*explain=*/true};
  compileOptions.skippedPasses = options.skippedPasses;
  if (!function->hasAttr(kGeneralAttr))
    compileOptions.arguments = arguments->get();
  Result<Compilation> compilation = compile(source, compileOptions);
  if (!compilation)
    return {Outcome::CompileError, compilation.error().message};
  if (options.assembles)
    if (Result<Cubin> cubin = assemble(compilation->plan.ptx, arch); !cubin)
      return {Outcome::CompileError, cubin.error().message};

  Result<Program> program = Program::load(**device, compilation->plan);
  if (!program)
    return failWith(program);
  Status status = program->launch(arguments->get());
  if (status)
    status = arguments->download();
  if (!status)
    return failWith(status);
  std::string features;
  for (auto [name, words] : kFeatures)
    if (!words.empty() && StringRef(compilation->explanation).contains(words))
      features += name;
  return {Outcome::Passed, features};
}

/// The indices of the element at `position`.
static std::string describePosition(const Array &array, int64_t position) {
  for (int64_t ordinal = 0; ordinal < array.getNumElements(); ++ordinal) {
    if (array.getPosition(ordinal) != position)
      continue;
    SmallVector<int64_t> indices;
    for (int64_t stride : getRowMajorStrides(array.getShape())) {
      indices.push_back(ordinal / stride);
      ordinal %= stride;
    }
    return llvm::formatv("at [{0}]", llvm::iterator_range(indices));
  }
  return llvm::formatv("outside the memref, at offset {0}", position);
}

/// Counts the values of a float type between `x` and `y`.
static uint64_t countUlps(ElementType type, uint64_t x, uint64_t y) {
  uint64_t sign = uint64_t{1} << (getBitWidth(type) - 1);
  if ((x ^ y) & sign)
    return (x & ~sign) + (y & ~sign);
  return llvm::AbsoluteDifference(x, y);
}

/// Zeros of either sign are equal, and so are all NaNs.
static Verdict compare(func::FuncOp function, ArrayRef<Array> actual,
                       ArrayRef<Array> expected) {
  bool rounds = false;
  for (unsigned index = 0; index < actual.size(); ++index) {
    const Array &got = actual[index];
    const Array &wanted = expected[index];
    uint64_t ulps = getInteger(function.getArgAttr(index, kUlpsAttr));
    auto tolerance =
        function.getArgAttrOfType<FloatAttr>(index, kToleranceAttr);
    auto differs = [&](int64_t position) {
      uint64_t x = got.getBits(position);
      uint64_t y = wanted.getBits(position);
      if (x == y || !isFloat(got.getType()))
        return x != y;
      double error = std::abs(got.getReal(position) - wanted.getReal(position));
      if (tolerance && error <= tolerance.getValueAsDouble()) {
        rounds |= error > 0;
        return false;
      }
      bool isNaN = std::isnan(got.getReal(position));
      return isNaN != std::isnan(wanted.getReal(position)) ||
             (!isNaN && countUlps(got.getType(), x, y) > ulps);
    };
    SmallVector<int64_t> wrong =
        llvm::filter_to_vector(getStoragePositions(got), differs);
    if (wrong.empty())
      continue;
    auto show = [&](const Array &array) {
      return llvm::format("%.17g", array.getReal(wrong.front()));
    };
    std::string message;
    llvm::raw_string_ostream(message)
        << "argument " << index << ", of shape " << formatShape(got.getShape())
        << ", has " << wrong.size() << " wrong values; the first is "
        << show(got) << " in place of " << show(wanted) << ", "
        << describePosition(got, wrong.front());
    return {Outcome::WrongResult, message};
  }
  return {Outcome::Passed, rounds ? kRoundedResult.str() : ""};
}

template <typename T>
static Verdict refuse(const Result<T> &result) {
  return {Outcome::Invalid, result.error().message};
}

static Verdict checkExpectations(func::FuncOp function,
                                 ArrayRef<Array> results) {
  std::vector<Array> expected = results;
  for (auto [index, array] : llvm::enumerate(expected)) {
    Attribute values = function.getArgAttr(index, kExpectAttr);
    if (!values)
      continue;
    Result<Array> fresh = createArgument(function, index);
    if (!fresh)
      return refuse(fresh);
    array = *fresh;
    if (Status status = assign(array, values); !status)
      return refuse(status);
  }
  return compare(function, results, expected);
}

/// Gives `function` the facts that it will be compiled with. If a launch would
/// refuse the arrays, it gains none.
static void addFactsOf(ArrayRef<Array> arrays, func::FuncOp function) {
  FailureOr<plan::Entry> signature = getSignature(function);
  if (failed(signature) || function->hasAttr(kGeneralAttr))
    return;
  std::vector<Argument> arguments;
  for (auto [array, type] : llvm::zip_equal(arrays, signature->arguments))
    arguments.push_back(
        type.isBuffer ? Argument::getBuffer(array, plan::kWorkspaceAlignment)
                      : Argument::getScalar(array.getType(), array.getBits(0)));
  (void)specialize(function, *signature, arguments);
}

static Verdict checkFunction(const Source &source, ParsedSource &parsed,
                             func::FuncOp function,
                             const CheckOptions &options) {
  auto locate = [&](Verdict verdict, StringRef runner) {
    verdict.message = llvm::formatv("{0}\nin @{1}, on {2}",
                                    StringRef(verdict.message).rtrim(),
                                    function.getName(), runner);
    return verdict;
  };
  Result<std::vector<Array>> expected = createArguments(function);
  if (!expected)
    return refuse(expected);
  Printed lines;
  addFactsOf(*expected, function);
  FactCheck facts(function);
  InterpreterOptions reference = {.threads = 1, .onPrint = collectInto(lines)};
  facts.listenTo(reference);
  if (failed(interpret(function, *expected, reference)))
    return {Outcome::Invalid, parsed.takeDiagnostics()};
  if (!facts.getBreach().empty())
    return {Outcome::WrongFact, facts.getBreach()};
  Verdict verdict = checkExpectations(function, *expected);
  if (verdict.outcome != Outcome::Passed)
    return locate(verdict, "the reference interpreter");
  std::string features = hasCarriedIndex(function) ? kCarriedIndex.str() : "";
  if (readsWhatAliasWrites(function))
    features += kAliases;
  if (options.device == DeviceKind::Reference)
    return {Outcome::Passed, features};

  std::vector<std::string> archs = options.archs;
  auto named = function->getAttrOfType<StringAttr>(kTargetAttr);
  if (named && !options.forcesArchs)
    archs = {named.str()};
  for (const std::string &arch : archs) {
    Result<std::vector<Array>> actual = createArguments(function);
    if (!actual)
      return refuse(actual);
    Printed printed;
    verdict = compileAndRun(source, function, options, arch, *actual, printed);
    features += verdict.message;
    // A GPU's driver writes straight to standard output.
    if (verdict.outcome == Outcome::Passed &&
        options.device == DeviceKind::Simulator && printed != lines)
      verdict = {Outcome::WrongResult,
                 "it prints other lines than the reference"};
    if (verdict.outcome == Outcome::Passed)
      verdict = compare(function, *actual, *expected);
    if (verdict.outcome != Outcome::Passed)
      return locate(verdict, arch);
    features += verdict.message;
  }
  return {Outcome::Passed, features};
}

static Result<std::string> canonicalize(const Source &source) {
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return parsed.error();
  ModuleOp module = (*parsed)->getModule();
  PassManager manager(module.getContext());
  manager.addPass(createCanonicalizerPass());
  manager.addPass(createCSEPass());
  if (failed(manager.run(module)))
    return (*parsed)->takeError();
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

Verdict fuzz::runAndCompare(const Source &source, const std::string &arch,
                            const CheckOptions &options, ArrayRef<Array> arrays,
                            ArrayRef<Array> expected) {
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return {Outcome::CompileError, parsed.error().message};
  func::FuncOp function = (*parsed)->getPrograms().front();
  Printed printed;
  Verdict verdict;
  if (!arch.empty())
    verdict = compileAndRun(source, function, options, arch, arrays, printed);
  else if (failed(interpret(function, arrays, {.threads = 1})))
    verdict = {Outcome::WrongResult, (*parsed)->takeDiagnostics()};
  return verdict.outcome == Outcome::Passed
             ? compare(function, arrays, expected)
             : verdict;
}

Verdict fuzz::check(const std::string &program, const CheckOptions &options) {
  if (isLanguageProgram(program))
    return checkLanguageProgram(program, options);
  Source source = {program, options.name};
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return refuse(parsed);
  // The reference still runs the program as it was written.
  if (options.canonicalizes) {
    Result<std::string> text = canonicalize(source);
    if (!text)
      return {Outcome::CompileError, text.error().message};
    source = {*text, "canonical " + options.name};
  }
  Verdict verdict = {Outcome::Invalid, "there is no public function"};
  for (auto function : (*parsed)->getModule().getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    verdict = checkFunction(source, **parsed, function, options);
    if (verdict.outcome != Outcome::Passed)
      break;
  }
  return verdict;
}
