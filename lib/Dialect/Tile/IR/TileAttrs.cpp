//===- TileAttrs.cpp - The syntax of layouts and accesses -----------------===//

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

#include "tile/Dialect/Tile/IR/TileEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "tile/Dialect/Tile/IR/TileAttrs.cpp.inc"

void TileDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tile/Dialect/Tile/IR/TileAttrs.cpp.inc"
      >();
}

static ParseResult parseIntegers(AsmParser &parser,
                                 SmallVectorImpl<int64_t> &values) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parser.parseInteger(values.emplace_back());
  });
}

static void printIntegers(AsmPrinter &printer, ArrayRef<int64_t> values) {
  printer << '[';
  llvm::interleaveComma(values, printer);
  printer << ']';
}

/// Parses `, key = value` up to the closing `>`.
static ParseResult
parseFields(AsmParser &parser,
            function_ref<OptionalParseResult(StringRef)> parseValue) {
  while (succeeded(parser.parseOptionalComma())) {
    SMLoc loc = parser.getCurrentLocation();
    StringRef key;
    if (parser.parseKeyword(&key) || parser.parseEqual())
      return failure();
    OptionalParseResult result = parseValue(key);
    if (!result.has_value())
      return parser.emitError(loc) << "unknown field '" << key << "'";
    if (failed(*result))
      return failure();
  }
  return parser.parseGreater();
}

static ParseResult parseDigit(AsmParser &parser, Digit &digit) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  if (name == "any")
    return parser.parseInteger(digit.size);
  if (!name.consume_front("d") || name.getAsInteger(10, digit.dim))
    return parser.emitError(loc, "expected a coordinate such as d0, or 'any'");
  if (succeeded(parser.parseOptionalKeyword("div")) &&
      parser.parseInteger(digit.stride))
    return failure();
  return failure(parser.parseKeyword("mod") || parser.parseInteger(digit.size));
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  Coordinates shape;
  SmallVector<Digit> digits;
  Swizzle swizzle;
  auto parseValue = [&](StringRef key) -> OptionalParseResult {
    if (key == "swizzle")
      return parser.parseInteger(swizzle.bytes);
    if (key == "atom") {
      int64_t bytes = 0;
      if (parser.parseInteger(bytes))
        return failure();
      swizzle.hasWideAtoms = bytes > Swizzle::kChunkBytes;
      if (bytes != swizzle.getAtomBytes())
        return parser.emitError(loc, "a swizzle's atoms have 16 or 32 bytes");
      return success();
    }
    for (Axis axis : kAxes)
      if (key == getAxisName(axis))
        return parser.parseCommaSeparatedList(
            AsmParser::Delimiter::Square, [&] {
              digits.push_back({axis, Digit::kReplicated, 1, 1});
              return parseDigit(parser, digits.back());
            });
    return std::nullopt;
  };
  if (parser.parseLess() || parseIntegers(parser, shape) ||
      parseFields(parser, parseValue))
    return {};

  llvm::Expected<Layout> layout = Layout::create(shape, digits, swizzle);
  if (!layout) {
    parser.emitError(loc) << llvm::toString(layout.takeError());
    return {};
  }
  return get(parser.getContext(), *layout);
}

void LayoutAttr::print(AsmPrinter &printer) const {
  const Layout &layout = getValue();
  printer << '<';
  printIntegers(printer, layout.getShape());
  for (Axis axis : kAxes) {
    if (layout.getSize(axis) == 1)
      continue;
    printer << ", " << getAxisName(axis) << " = [";
    llvm::interleaveComma(layout.getDigits(axis), printer, [&](Digit digit) {
      if (digit.isReplicated()) {
        printer << "any " << digit.size;
        return;
      }
      printer << 'd' << digit.dim;
      if (digit.stride > 1)
        printer << " div " << digit.stride;
      printer << " mod " << digit.size;
    });
    printer << ']';
  }
  if (!layout.getSwizzle().isIdentity())
    printer << ", swizzle = " << layout.getSwizzle().bytes;
  if (layout.getSwizzle().hasWideAtoms)
    printer << ", atom = " << layout.getSwizzle().getAtomBytes();
  printer << '>';
}

LogicalResult SharedAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 LayoutAttr layout) {
  if (layout && llvm::any_of(layout.getValue().getDigits(), [](Digit digit) {
        return digit.axis != Axis::Offset || digit.isReplicated();
      }))
    return emitError() << "a shared layout has only the axis 'offset', and "
                          "holds each element once";
  return success();
}

Attribute AccessAttr::parse(AsmParser &parser, Type) {
  int dim = 0;
  int64_t width = 1;
  int64_t interiorWidth = 0;
  unsigned matrix = 0;
  bool realigned = false;
  SmallVector<int64_t> below;
  SmallVector<int64_t> above;
  auto parseValue = [&](StringRef key) -> OptionalParseResult {
    if (key == "width")
      return parser.parseInteger(width);
    if (key == "interior_width")
      return parser.parseInteger(interiorWidth);
    if (key == "matrix")
      return parser.parseInteger(matrix);
    if (key == "realigned") {
      BoolAttr flag;
      if (parser.parseAttribute(flag))
        return failure();
      realigned = flag.getValue();
      return success();
    }
    if (key == "below" || key == "above")
      return parseIntegers(parser, key == "below" ? below : above);
    return std::nullopt;
  };
  if (parser.parseLess() || parser.parseKeyword("dim") || parser.parseEqual() ||
      parser.parseInteger(dim) || parseFields(parser, parseValue))
    return {};
  return get(parser.getContext(), dim, width, std::max(width, interiorWidth),
             matrix, below, above, realigned);
}

void AccessAttr::print(AsmPrinter &printer) const {
  printer << "<dim = " << getDim() << ", width = " << getWidth();
  if (getInteriorWidth() != getWidth())
    printer << ", interior_width = " << getInteriorWidth();
  if (getMatrix())
    printer << ", matrix = " << getMatrix();
  if (getRealigned())
    printer << ", realigned = true";
  for (auto [name, axes] :
       {std::pair("below", getBelow()), std::pair("above", getAbove())}) {
    if (axes.empty())
      continue;
    printer << ", " << name << " = ";
    printIntegers(printer, axes);
  }
  printer << '>';
}
