//===- Run.cpp - Runs a program on arrays in host memory ------------------===//

#include "tile/Runner/Run.h"

#include "tile/Compiler/Facts.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Reference/Interpreter.h"
#include "tile/Runner/Arrays.h"

using namespace tile;
using llvm::ArrayRef;

Result<DeviceArguments>
DeviceArguments::upload(Device &device, ArrayRef<Array> arrays,
                        ArrayRef<plan::ArgumentType> types) {
  DeviceArguments result;
  result.device = &device;
  for (auto [index, array, type] : llvm::enumerate(arrays, types)) {
    if (size_t first = findFirstAlias(arrays, index); first < index) {
      result.arguments.push_back(result.arguments[first]);
    } else if (!type.isBuffer && array.getRank() == 0) {
      result.arguments.push_back(
          Argument::getScalar(array.getType(), array.getBits(0)));
    } else {
      Result<DeviceMemory> memory = DeviceMemory::upload(device, array);
      if (!memory)
        return memory.error();
      result.arguments.push_back(memory->getArgument(array));
      result.buffers.emplace_back(array, std::move(*memory));
    }
  }
  return result;
}

Status DeviceArguments::download() const {
  Status status = device->synchronize();
  for (const auto &[array, memory] : buffers)
    if (status)
      status = memory.download(array);
  return status;
}

Status tile::runOnDevice(Device &device, const Source &source,
                         CompileOptions options, ArrayRef<Array> arguments,
                         bool specialize) {
  Result<plan::Entry> signature = readSignature(source, options.entry);
  if (!signature)
    return signature.error();
  if (Status status = signature->checkArgumentCount(arguments.size()); !status)
    return status;
  Result<DeviceArguments> uploaded =
      DeviceArguments::upload(device, arguments, signature->arguments);
  if (!uploaded)
    return uploaded.error();
  if (specialize)
    options.arguments = uploaded->get();
  Result<Compilation> compilation = compile(source, options);
  if (!compilation)
    return compilation.error();
  Result<Program> program = Program::load(device, compilation->plan);
  if (!program)
    return program.error();
  Status status = program->launch(uploaded->get());
  return status ? uploaded->download() : status;
}

/// Checks what a launch would, with addresses as aligned as a device's.
static Status checkLaunch(mlir::func::FuncOp program, plan::Entry entry,
                          ArrayRef<Array> arrays) {
  if (Status status = entry.checkArgumentCount(arrays.size()); !status)
    return status;
  std::vector<Argument> arguments;
  for (auto [index, array, type] : llvm::enumerate(arrays, entry.arguments)) {
    DeviceAddress base = (findFirstAlias(arrays, index) + 1) << 48;
    arguments.push_back(
        type.isBuffer || array.getRank() > 0
            ? Argument::getBuffer(array, base)
            : Argument::getScalar(array.getType(), array.getBits(0)));
  }
  entry.variants.push_back({.facts = getRequiredFacts(program)});
  return checkArguments(entry, arguments);
}

Status tile::runOnReference(const Source &source, std::string_view entry,
                            ArrayRef<Array> arguments,
                            std::function<void(std::string_view)> onPrint) {
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return parsed.error();
  Result<mlir::func::FuncOp> program = (*parsed)->getProgram(entry);
  if (!program)
    return program.error();
  mlir::FailureOr<plan::Entry> signature = getSignature(*program);
  if (failed(signature))
    return (*parsed)->takeError();
  if (Status status = checkLaunch(*program, *signature, arguments); !status)
    return status;
  if (failed(interpret(*program, arguments, {.onPrint = std::move(onPrint)})))
    return (*parsed)->takeError();
  return {};
}

Result<CheckReport> tile::runAndCheck(Device &device, const Source &source,
                                      const CompileOptions &options,
                                      ArrayRef<Array> inputs, bool specialize) {
  Result<std::vector<Array>> results = cloneArguments(inputs);
  if (!results)
    return results.error();
  if (Status status =
          runOnDevice(device, source, options, *results, specialize);
      !status)
    return status.error();
  return checkResults(source, options.entry, inputs, *results);
}
