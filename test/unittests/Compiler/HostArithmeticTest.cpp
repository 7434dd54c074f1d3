//===- HostArithmeticTest.cpp - Plans' arithmetic against MLIR's folders --===//

#include "HostProgram.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using namespace tile;

static std::vector<uint64_t> getSamples(ElementType type) {
  std::vector<uint64_t> samples;
  auto least = static_cast<int64_t>(~uint64_t{0} << (getBitWidth(type) - 1));
  if (isFloat(type))
    for (double value :
         {0.0, -0.0, 1.0, -2.5, 0.1, 100.7, 6e4, 1e19, HUGE_VAL, std::nan("")})
      samples.push_back(encodeReal(type, value));
  else
    for (int64_t value : std::initializer_list<int64_t>{
             0, 1, -1, 3, 7, -7, 100, 16842753, least, ~least})
      samples.push_back(encodeInteger(type, value));
  return samples;
}

static Attribute toAttribute(Type type, uint64_t bits) {
  APInt value(getBitWidth(*getRuntimeType(type)), bits);
  if (auto real = dyn_cast<FloatType>(type))
    return FloatAttr::get(type, APFloat(real.getFloatSemantics(), value));
  return IntegerAttr::get(type, value);
}

/// `statement` defines `%r`, of type `to`, from `%a` and `%b` of type `from`.
static void compare(const std::string &statement, const std::string &from,
                    const std::string &to) {
  SCOPED_TRACE(statement);
  std::string arguments = "%a: " + from + ", %b: " + from;
  RecordingDevice device;
  Program program = take(Program::load(
      device, take(emitPlan(makeVariant(
                  arguments, statement + " REPORT(%r : " + to + ")")))));
  auto parsed =
      take(ParsedSource::parseIR({makeVariant(arguments, statement)}));
  func::FuncOp function = take(parsed->getProgram());
  Operation *op = function.front().back().getPrevNode();
  Type type = function.getArgumentTypes().front();
  ElementType element = *getRuntimeType(type);

  int compared = 0;
  for (uint64_t a : getSamples(element)) {
    for (uint64_t b : getSamples(element)) {
      SmallVector<Attribute> operands = {toAttribute(type, a),
                                         toAttribute(type, b)};
      SmallVector<OpFoldResult> folded;
      // MLIR does not fold what is undefined, or a cast that rounds.
      if (failed(op->fold(ArrayRef(operands).take_front(op->getNumOperands()),
                          folded)))
        continue;
      Attribute want = dyn_cast<Attribute>(folded.back());
      if (!want)
        want = operands[cast<BlockArgument>(cast<Value>(folded.back()))
                            .getArgNumber()];
      take(program.launch(std::array{Argument::getScalar(element, a),
                                     Argument::getScalar(element, b)}));
      Attribute got = toAttribute(op->getResults().back().getType(),
                                  device.launches.back().front());
      auto isNaN = [](Attribute value) {
        auto real = dyn_cast<FloatAttr>(value);
        return real && real.getValue().isNaN();
      };
      EXPECT_TRUE(got == want || (isNaN(got) && isNaN(want)))
          << llvm::formatv("{0}, {1}: {2}, not {3}", operands[0], operands[1],
                           got, want)
                 .str();
      ++compared;
    }
  }
  EXPECT_GE(compared, 20);
}

TEST(HostArithmetic, ComputesOnIntegers) {
  for (std::string type : {"i8", "i32", "i64"}) {
    for (StringRef name :
         {"addi",  "subi",  "muli",      "divsi",     "divui",
          "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi",
          "minsi", "minui", "maxsi",     "maxui",     "andi",
          "ori",   "xori",  "shli",      "shrsi",     "shrui"})
      compare(llvm::formatv("%r = arith.{0} %a, %b : {1}", name, type), type,
              type);
    for (StringRef name : {"mulsi", "mului"})
      compare(llvm::formatv("%low, %r = arith.{0}_extended %a, %b : {1}", name,
                            type),
              type, type);
    compare("%low, %r = arith.addui_extended %a, %b : " + type + ", i1", type,
            "i1");
  }
}

TEST(HostArithmetic, ComputesOnFloats) {
  for (std::string type : {"f16", "bf16", "f32", "f64"}) {
    for (StringRef name : {"addf", "subf", "mulf", "divf", "remf", "minimumf",
                           "maximumf", "minnumf", "maxnumf"})
      compare(llvm::formatv("%r = arith.{0} %a, %b : {1}", name, type), type,
              type);
    compare("%r = arith.negf %a : " + type, type, type);
  }
}

TEST(HostArithmetic, Compares) {
  for (unsigned code = 0; code <= arith::getMaxEnumValForCmpIPredicate();
       ++code)
    for (std::string type : {"i1", "i16", "index"})
      compare(llvm::formatv("%r = arith.cmpi {0}, %a, %b : {1}",
                            *arith::symbolizeCmpIPredicate(code), type),
              type, "i1");
  for (unsigned code = 0; code <= arith::getMaxEnumValForCmpFPredicate();
       ++code)
    compare(llvm::formatv("%r = arith.cmpf {0}, %a, %b : f32",
                          *arith::symbolizeCmpFPredicate(code)),
            "f32", "i1");
}

TEST(HostArithmetic, Converts) {
  for (auto [name, from, to] :
       std::initializer_list<std::array<const char *, 3>>{
           {"extsi", "i1", "i32"},
           {"extui", "i1", "i32"},
           {"extui", "i8", "i64"},
           {"trunci", "i64", "i8"},
           {"trunci", "i32", "i1"},
           {"index_cast", "i32", "index"},
           {"index_castui", "i32", "index"},
           {"sitofp", "i32", "bf16"},
           {"sitofp", "i1", "f32"},
           {"uitofp", "i64", "f32"},
           {"uitofp", "i64", "f64"},
           {"fptosi", "f32", "i32"},
           {"fptoui", "f64", "i64"},
           {"extf", "f16", "f64"},
           {"truncf", "f64", "f16"},
           {"bitcast", "f32", "i32"},
           {"bitcast", "i16", "f16"}})
    compare(llvm::formatv("%r = arith.{0} %a : {1} to {2}", name, from, to),
            from, to);
}
