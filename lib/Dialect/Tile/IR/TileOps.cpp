//===- TileOps.cpp - The generated ops, and their custom syntax -----------===//

#include "tile/Dialect/Tile/IR/TileOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"

using namespace mlir;
using namespace tile;

using UnresolvedOperand = OpAsmParser::UnresolvedOperand;

/// `[%i, %j] dims [1, 0]`, where each part is optional.
static ParseResult parseWindow(OpAsmParser &parser,
                               SmallVectorImpl<UnresolvedOperand> &indices,
                               DenseI64ArrayAttr &dims) {
  if (parser.parseOperandList(indices, OpAsmParser::Delimiter::OptionalSquare))
    return failure();
  if (failed(parser.parseOptionalKeyword("dims")))
    return success();
  return parser.parseCustomAttributeWithFallback(dims);
}

static void printWindow(OpAsmPrinter &printer, Operation *, ValueRange indices,
                        DenseI64ArrayAttr dims) {
  if (!indices.empty())
    printer << '[' << indices << ']';
  if (dims) {
    printer << " dims ";
    printer.printStrippedAttrOrType(dims);
  }
}

/// A fill has its memref's element type, which is not written again.
static ParseResult parseFillType(OpAsmParser &parser,
                                 const std::optional<UnresolvedOperand> &fill,
                                 Type memrefType, Type &fillType) {
  if (!fill)
    return success();
  fillType = getElementTypeOrSelf(memrefType);
  SmallVector<Value, 1> resolved;
  if (succeeded(parser.resolveOperand(*fill, fillType, resolved)))
    return success();
  return emitError(parser.getEncodedSourceLoc(fill->location))
         << "a fill must be a value of the memref's element type, " << fillType
         << (isa<Float8E4M3FNType>(fillType) ? ", which cannot hold an infinity"
                                             : "");
}

static void printFillType(OpAsmPrinter &, Operation *, Value, Type, Type) {}

/// `<add>`, or nothing.
static ParseResult parseOptionalCombiner(OpAsmParser &parser,
                                         CombinerAttr &combiner) {
  if (failed(parser.parseOptionalLess()))
    return success();
  FailureOr<Combiner> kind = FieldParser<Combiner>::parse(parser);
  if (failed(kind))
    return failure();
  combiner = CombinerAttr::get(parser.getContext(), *kind);
  return parser.parseGreater();
}

static void printOptionalCombiner(OpAsmPrinter &printer, Operation *,
                                  CombinerAttr combiner) {
  if (combiner)
    printer << " <" << stringifyCombiner(combiner.getValue()) << '>';
}

/// `via family` and the attribute dictionary of one of `Ops`, in either order.
template <typename... Ops, typename FamilyAttr>
static ParseResult parseViaOf(OpAsmParser &parser, FamilyAttr &via,
                              NamedAttrList &attributes) {
  SMLoc place = parser.getCurrentLocation();
  if (parser.parseOptionalAttrDict(attributes) ||
      (succeeded(parser.parseOptionalKeyword("via")) &&
       (parser.parseCustomAttributeWithFallback(via) ||
        parser.parseOptionalAttrDict(attributes))))
    return failure();
  auto emitError = [&] { return parser.emitError(place); };
  if (Attribute given = attributes.get("via");
      given && (via || !isa<FamilyAttr>(given)))
    return emitError()
           << "takes its family once, as 'via NAME' outside the braces";
  return failure(
      (failed(verifyAttributeValues(
           OperationName(Ops::getOperationName(), parser.getContext()),
           attributes, emitError)) ||
       ...));
}

static ParseResult parseVia(OpAsmParser &parser, CopyFamilyAttr &via,
                            NamedAttrList &attributes) {
  return parseViaOf<CopyOp>(parser, via, attributes);
}

static ParseResult parseVia(OpAsmParser &parser, GemmFamilyAttr &via,
                            NamedAttrList &attributes) {
  return parseViaOf<GemmOp, GemmAsyncOp>(parser, via, attributes);
}

template <typename FamilyAttr>
static void printVia(OpAsmPrinter &printer, Operation *op, FamilyAttr via,
                     DictionaryAttr) {
  if (via)
    printer << " via " << stringifyEnum(via.getValue());
  printer.printOptionalAttrDict(
      op->getAttrDictionary().getValue(),
      {"via", "source_dims", "target_dims", "shape", "operandSegmentSizes"});
}

AsyncUnit tile::getAsyncUnit(Operation *op) {
  auto async = dyn_cast<AsyncOpInterface>(op);
  return async ? async.getAsyncUnit() : AsyncUnit::None;
}

AsyncUnit CopyOp::getAsyncUnit() {
  if (getVia() == CopyFamily::Tma)
    return AsyncUnit::Tma;
  return getVia() == CopyFamily::CpAsync ? AsyncUnit::CpAsync : AsyncUnit::None;
}

AsyncUnit GatherCopyOp::getAsyncUnit() { return AsyncUnit::CpAsync; }

AsyncUnit GemmOp::getAsyncUnit() {
  return getVia() >= GemmFamily::Wgmma ? AsyncUnit::TensorCore
                                       : AsyncUnit::None;
}

#include "tile/Dialect/Tile/IR/TileInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "tile/Dialect/Tile/IR/TileOps.cpp.inc"
