//===- Collectives.cpp - Ops that take many elements of a tile together ---===//

#include "Frame.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Format.h"

using namespace mlir;
using namespace tile;
using namespace tile::reference;

static ArrayRef<int64_t> getShape(Value tile) {
  return cast<ShapedType>(tile.getType()).getShape();
}

Data Frame::getElements(ValueRange tiles, size_t place) const {
  return llvm::map_to_vector<2>(tiles, [&](Value tile) -> Datum {
    return std::make_shared<const Tile>(
        Tile{getElementTypeOrSelf(tile), {getTile(tile).elements[place]}});
  });
}

/// Combines neighbours in pairs until one is left.
void Frame::executeCombine(CombineOp combine) {
  if (combine.getPartial())
    return fail("is partial, which only the compiler's passes give a meaning");
  Lines lines(getShape(combine.getSources().front()), combine.getDim());
  if (lines.length == 0)
    return fail("has no elements to combine");
  auto results = llvm::map_to_vector(
      combine.getResults(), [&](Value result) { return define(result); });
  for (size_t line = 0; line < results.front().size(); ++line) {
    std::vector<Data> parts(lines.length);
    for (auto [index, part] : llvm::enumerate(parts))
      part = getElements(combine.getSources(), lines.locate(line, index));
    for (size_t step = 1; step < parts.size(); step *= 2)
      for (size_t i = 0; i + step < parts.size(); i += 2 * step) {
        llvm::append_range(parts[i], parts[i + step]);
        runRegion(combine.getCombiner(), parts[i]);
        if (fault)
          return;
      }
    for (auto [result, datum] : llvm::zip_equal(results, parts.front()))
      result[line] = std::get<0>(datum)->elements.front();
  }
}

void Frame::executeRegionScan(AssociativeScanOp scan) {
  if (scan.getShifted())
    return fail("is shifted, which only the compiler's passes give a meaning");
  Lines lines(getShape(scan.getResult(0)), scan.getDim());
  auto results = llvm::map_to_vector(
      scan.getResults(), [&](Value result) { return define(result); });
  for (size_t line = 0; line * lines.length < results.front().size(); ++line) {
    Data sums;
    for (size_t step = 0; step < lines.length; ++step) {
      size_t place = lines.locate(
          line, scan.getReverse() ? lines.length - 1 - step : step);
      llvm::append_range(sums, getElements(scan.getSources(), place));
      if (step > 0)
        runRegion(scan.getCombiner(), sums);
      if (fault)
        return;
      for (auto [result, datum] : llvm::zip_equal(results, sums))
        result[place] = std::get<0>(datum)->elements.front();
    }
  }
}

void Frame::executePrint(PrintOp print) {
  if (!run.options.onPrint)
    return;
  std::string text;
  llvm::raw_string_ostream out(text);
  auto write = [&](Value value, size_t ordinal) {
    Element element = getTile(value).elements[ordinal];
    ElementType type = getElementType(value);
    if (!element.isDefined)
      out << " undefined";
    else if (isFloat(type))
      out << llvm::format(" %g", decodeReal(type, element.bits));
    else
      out << ' ' << decodeInteger(type, element.bits);
  };

  Value tile = print.getTile();
  ArrayRef<int64_t> shape = tile ? getShape(tile) : ArrayRef<int64_t>();
  int64_t rowLength = shape.empty() ? 1 : shape.back();
  for (int64_t ordinal = 0; ordinal < llvm::product_of(shape);) {
    out << print.getLabel();
    for (Value scalar : print.getScalars())
      write(scalar, 0);
    if (!shape.empty()) {
      out << " [";
      llvm::interleaveComma(delinearize(ordinal, computeSuffixProduct(shape)),
                            out);
      out << ']';
    }
    int64_t end = ordinal + std::min(PrintOp::kLineLength,
                                     rowLength - (ordinal % rowLength));
    for (; ordinal < end; ++ordinal)
      if (tile)
        write(tile, ordinal);
    out << '\n';
  }
  std::scoped_lock lock(run.printMutex);
  run.options.onPrint(text);
}

bool Frame::executeCollective(Operation *op) {
  bool isKnown = true;
  // Visits each element of a part, with its place in the whole.
  auto forEachInPart = [](Value part, Value whole, ArrayRef<int64_t> offsets,
                          auto visit) {
    Strided inWhole = Strided::getRowMajor(getShape(whole));
    inWhole.offset = linearize(offsets, inWhole.strides);
    forEachPair(getShape(part), Strided::getRowMajor(getShape(part)), inWhole,
                visit);
  };
  TypeSwitch<Operation *>(op)
      .Case([&](CombineOp combine) { executeCombine(combine); })
      .Case([&](MergeOp merge) {
        for (auto [result, state] :
             llvm::zip_equal(merge.getResults(), merge.getState()))
          set(result, Datum(get(state)));
      })
      .Case([&](ScanOp scan) { executeScan(scan); })
      .Case([&](AssociativeScanOp scan) { executeRegionScan(scan); })
      .Case([&](PrintOp print) { executePrint(print); })
      .Case([&](ReshapeOp reshape) {
        if (reshape.getPadded())
          return fail(
              "is padded, which only the compiler's passes give a meaning");
        llvm::copy(getTile(reshape.getSource()).elements,
                   define(reshape).begin());
      })
      .Case([&](JoinOp join) {
        MutableArrayRef<Element> whole = define(join);
        for (auto [part, offsets] :
             llvm::zip_equal(join.getParts(), join.getOffsets())) {
          ArrayRef<Element> elements = getTile(part).elements;
          forEachInPart(part, join, offsets, [&](int64_t from, int64_t to) {
            whole[to] = elements[from];
          });
        }
      })
      .Case([&](SplitOp split) {
        ArrayRef<Element> whole = getTile(split.getSource()).elements;
        for (auto [part, offsets] :
             llvm::zip_equal(split.getParts(), split.getOffsets())) {
          MutableArrayRef<Element> elements = define(part);
          forEachInPart(
              part, split.getSource(), offsets,
              [&](int64_t to, int64_t from) { elements[to] = whole[from]; });
        }
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown;
}
