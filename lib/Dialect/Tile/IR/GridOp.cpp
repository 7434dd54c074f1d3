//===- GridOp.cpp - The parallel loop over tiles --------------------------===//

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace tile;

void GridOp::build(OpBuilder &builder, OperationState &state,
                   ArrayRef<OpFoldResult> bounds, ArrayRef<int64_t> steps,
                   IntegerAttr warps) {
  auto [staticBounds, dynamicBounds] = decomposeMixedValues(bounds);
  build(builder, state, dynamicBounds, staticBounds, steps, warps);
  Block &body = state.regions.front()->emplaceBlock();
  for (size_t i = 0; i < steps.size(); ++i)
    body.addArgument(builder.getIndexType(), state.location);
}

SmallVector<OpFoldResult> GridOp::getBounds() {
  return getMixedValues(getStaticBounds(), getDynamicBounds(), getContext());
}

ParseResult GridOp::parse(OpAsmParser &parser, OperationState &result) {
  constexpr auto paren = OpAsmParser::Delimiter::Paren;
  Builder &builder = parser.getBuilder();
  auto &properties = result.getOrAddProperties<Properties>();
  SmallVector<OpAsmParser::Argument> indices;
  SmallVector<OpAsmParser::UnresolvedOperand> bounds;
  SmallVector<int64_t> steps;
  auto parseStep = [&] { return parser.parseInteger(steps.emplace_back()); };
  if (parser.parseArgumentList(indices, paren) || parser.parseKeyword("to") ||
      parseDynamicIndexList(parser, bounds, properties.static_bounds, nullptr,
                            paren) ||
      parser.resolveOperands(bounds, builder.getIndexType(), result.operands) ||
      parser.parseKeyword("step") ||
      parser.parseCommaSeparatedList(paren, parseStep))
    return failure();
  properties.steps = builder.getDenseI64ArrayAttr(steps);
  if (succeeded(parser.parseOptionalKeyword("warps")) &&
      parser.parseAttribute(properties.warps, builder.getI64Type()))
    return failure();

  for (OpAsmParser::Argument &index : indices)
    index.type = builder.getIndexType();
  Region &region = *result.addRegion();
  if (parser.parseRegion(region, indices))
    return failure();
  if (region.empty())
    region.emplaceBlock();
  SMLoc place = parser.getCurrentLocation();
  return failure(
      parser.parseOptionalAttrDict(result.attributes) ||
      failed(verifyAttributeValues(result.name, result.attributes,
                                   [&] { return parser.emitError(place); })));
}

void GridOp::print(OpAsmPrinter &printer) {
  printer << " (" << getBody()->getArguments() << ") to ";
  printDynamicIndexList(printer, *this, getDynamicBounds(), getStaticBounds(),
                        TypeRange(), OpAsmParser::Delimiter::Paren);
  printer << " step (";
  llvm::interleaveComma(getSteps(), printer);
  printer << ") ";
  if (getWarps())
    printer << "warps " << *getWarps() << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
  printer.printOptionalAttrDict((*this)->getAttrs(), getAttributeNames());
}

LogicalResult GridOp::verify() {
  size_t rank = getBody()->getNumArguments();
  if (getStaticBounds().size() != rank || getSteps().size() != rank)
    return emitOpError() << "has " << rank << " indices, but "
                         << getStaticBounds().size() << " bounds and "
                         << getSteps().size() << " steps";
  if (failed(verifyListOfOperandsOrIntegers(
          *this, "bound", rank, getStaticBounds(), getDynamicBounds())))
    return failure();
  if (!llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<IndexType>))
    return emitOpError("indices must have type index");
  for (int64_t step : getSteps())
    if (step < 1)
      return emitOpError() << "steps must be positive, but one is " << step;
  if (getWarps() && (*getWarps() < 1 || *getWarps() > kMaxWarps))
    return emitOpError() << "takes from 1 to " << kMaxWarps << " warps, not "
                         << getWarpsAttr().getInt();
  if ((*this)->getParentOfType<GridOp>() &&
      (!isa<GridOp>((*this)->getParentOp()) || (*this)->getNextNode()))
    return emitOpError("can stand inside another grid only as its last op");
  return success();
}
