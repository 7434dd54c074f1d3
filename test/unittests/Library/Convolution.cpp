//===- Convolution.cpp - A convolution beside its nested loops ------------===//

#include "Convolution.h"

using namespace llvm;
using namespace tile;

using Tensor = ConvRequest::Tensor;

Array Convolution::computeDirectly() const {
  std::array<Tensor, 3> tensors = request.getTensors();
  auto get = [&](Tensor tensor) -> const Array & {
    return arguments[find(tensors, tensor) - tensors.begin()];
  };
  const Array &output = arguments.back();
  std::vector<double> sums(output.getStorage().size());
  int64_t cg = request.c / request.groups;
  int64_t kg = request.k / request.groups;
  SmallVector<int64_t> in, tap, out;

  auto multiply = [&] {
    for (int64_t n : seq(request.n))
      for (int64_t k : seq(request.k))
        for (int64_t c : seq(cg)) {
          std::array at = {getPosition(get(Tensor::X), n, k / kg * cg + c, in),
                           getPosition(get(Tensor::W), k, c, tap),
                           getPosition(get(Tensor::Y), n, k, out)};
          sums[at[static_cast<size_t>(tensors[2])]] +=
              arguments[0].getReal(at[static_cast<size_t>(tensors[0])]) *
              arguments[1].getReal(at[static_cast<size_t>(tensors[1])]);
        }
  };
  auto walk = [&](auto &self) -> void {
    if (in.size() == request.axes.size())
      return multiply();
    const ConvRequest::Axis &axis = request.axes[in.size()];
    for (int64_t p : seq(axis.getOutput()))
      for (int64_t r : seq(axis.filter)) {
        int64_t pixel = p * axis.stride + r * axis.dilation - axis.pad;
        if (pixel < 0 || pixel >= axis.input)
          continue;
        in.push_back(pixel);
        tap.push_back(r);
        out.push_back(p);
        self(self);
        for (auto *place : {&in, &tap, &out})
          place->pop_back();
      }
  };
  walk(walk);

  Array wanted = take(output.clone());
  wanted.forEachPosition([&](int64_t at) { wanted.setReal(at, sums[at]); });
  return wanted;
}

testing::AssertionResult Convolution::isRight(Device &device,
                                              const std::string &arch,
                                              bool specialize) const {
  auto fail = [&] {
    return testing::AssertionFailure()
           << text << " as " << compiled.str() << " on " << arch << ": ";
  };
  Result<Source> source = compiled.generate(take(Machine::get(arch)), fixed);
  if (!source)
    return fail() << source.error().message;
  Array wanted = computeDirectly();
  if (Status ran =
          runOnDevice(device, *source, {.arch = arch}, arguments, specialize);
      !ran)
    return fail() << ran.error().message;
  const Array &output = arguments.back();
  int64_t count =
      std::ssize(output.getStorage()) / getElementBytes(output.getType());
  for (int64_t at : seq(-output.getOffset(), count - output.getOffset())) {
    double got = output.getReal(at);
    if (got != wanted.getReal(at) &&
        !(std::isnan(got) && std::isnan(wanted.getReal(at))))
      return fail() << "position " << at << " holds " << got << ", not "
                    << wanted.getReal(at);
  }
  return testing::AssertionSuccess();
}
