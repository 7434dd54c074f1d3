//===- Tiles.cpp - Constants, rearrangements and products -----------------===//

#include "Frame.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;
using namespace tile::reference;

Strided Strided::getRowMajor(ArrayRef<int64_t> shape) {
  return {0, llvm::to_vector<4>(getRowMajorStrides(shape))};
}

static bool fillConstant(Attribute value, MutableArrayRef<Element> tile) {
  auto toElement = [](const APInt &bits) {
    return Element{bits.getZExtValue()};
  };
  return TypeSwitch<Attribute, bool>(value)
      .Case([&](IntegerAttr integer) {
        tile.front() = toElement(integer.getValue());
        return true;
      })
      .Case([&](FloatAttr real) {
        tile.front() = toElement(real.getValue().bitcastToAPInt());
        return true;
      })
      .Case([&](DenseIntElementsAttr integers) {
        llvm::transform(integers, tile.begin(), toElement);
        return true;
      })
      .Case([&](DenseFPElementsAttr reals) {
        for (auto [element, real] : llvm::zip_equal(tile, reals))
          element = toElement(real.bitcastToAPInt());
        return true;
      })
      .Default([](Attribute) { return false; });
}

namespace {
/// An operand of a product in row-major order, after any transposition. An
/// integer is held as unsigned, so that sums wrap.
template <typename Number>
struct Matrix {
  /// The one at `index` of a batch that has the shape of `like`.
  Matrix(ArrayRef<Element> batch, int64_t index, Value like, ElementType type,
         bool isTransposed) {
    ArrayRef<int64_t> shape =
        cast<ShapedType>(like.getType()).getShape().take_back(2);
    rows = shape[isTransposed];
    columns = shape[!isTransposed];
    ArrayRef<Element> tile =
        batch.slice(index * rows * columns, rows * columns);
    numbers.resize(tile.size());
    undefinedRows.resize(rows);
    undefined.resize(tile.size());
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        Element element =
            tile[isTransposed ? column * rows + row : row * columns + column];
        if constexpr (std::is_floating_point_v<Number>)
          getRow(row)[column] = decodeReal(type, element.bits);
        else
          getRow(row)[column] = decodeInteger(type, element.bits);
        if (!element.isDefined)
          undefinedRows[row] = undefined[row * columns + column] = true;
      }
    }
  }

  Number *getRow(int64_t row) { return &numbers[row * columns]; }
  bool isDefined(int64_t row, int64_t column) const {
    return !undefined[row * columns + column];
  }

  int64_t rows, columns;
  std::vector<Number> numbers;
  std::vector<bool> undefined, undefinedRows;
};
} // namespace

/// Adds the product of `a` and `b` to `result`, whose values `c` holds. It
/// leaves out the terms at which `mask`, in the shape of `a`, is zero.
template <typename Number>
static void accumulate(Matrix<Number> a, Matrix<Number> b, Matrix<Number> c,
                       std::optional<Matrix<uint64_t>> mask, ElementType type,
                       MutableArrayRef<Element> result) {
  int64_t n = c.columns;
  for (int64_t i = 0; i < c.rows; ++i) {
    Number *__restrict sums = c.getRow(i);
    bool isRowDefined = !mask || !mask->undefinedRows[i];
    for (int64_t k = 0; k < a.columns; ++k) {
      if (mask && !mask->getRow(i)[k])
        continue;
      Number factor = a.getRow(i)[k];
      const Number *__restrict row = b.getRow(k);
      for (int64_t j = 0; j < n; ++j)
        sums[j] += factor * row[j];
      isRowDefined &= a.isDefined(i, k);
      if (b.undefinedRows[k])
        for (int64_t j = 0; j < n; ++j)
          result[i * n + j].isDefined &= b.isDefined(k, j);
    }
    for (int64_t j = 0; j < n; ++j) {
      Element &element = result[i * n + j];
      if (!isRowDefined || !element.isDefined)
        element = kUndefined;
      else if constexpr (std::is_floating_point_v<Number>)
        element.bits = encodeReal(type, sums[j]);
      else
        element.bits = encodeInteger(type, static_cast<int64_t>(sums[j]));
    }
  }
}

template <typename ProductOp>
void Frame::executeProduct(ProductOp op) {
  auto getOperand = [&](Value value) {
    auto type = dyn_cast<MemRefType>(value.getType());
    if (!type)
      return getTile(value).elements;
    SmallVector<Element, 1> elements(type.getNumElements());
    read(TileWindow::getWhole(value), elements);
    return elements;
  };
  bool isInPlace = isa<MemRefType>(op.getC().getType());
  auto result =
      std::make_shared<Tile>(Tile{op.getC().getType(), getOperand(op.getC())});
  if constexpr (std::is_same_v<ProductOp, GemmAsyncOp>)
    if (op.getClear())
      llvm::fill(result->elements, Element());
  ElementType type = getElementType(op.getC());
  auto a = getOperand(op.getA());
  auto b = getOperand(op.getB());
  SmallVector<Element, 1> seen;
  if (op.getMask()) {
    seen = getOperand(op.getMask());
    seen.resize(a.size(), Element(seen.front()));
  }
  MutableArrayRef<Element> sums = result->elements;
  int64_t each = llvm::product_of(op.getC().getType().getShape().take_back(2));
  auto multiply = [&]<typename Number>(Number) {
    for (int64_t i : llvm::seq(std::ssize(sums) / each)) {
      std::optional<Matrix<uint64_t>> mask;
      if (op.getMask())
        mask.emplace(seen, i, op.getA(), ElementType::I1, op.getTransposeA());
      accumulate<Number>(
          {a, i, op.getA(), getElementType(op.getA()), op.getTransposeA()},
          {b, i, op.getB(), getElementType(op.getB()), op.getTransposeB()},
          {sums, i, op.getC(), type, false}, mask, type,
          sums.slice(i * each, each));
    }
  };
  if (isFloat(type))
    multiply(0.0);
  else
    multiply(uint64_t{0});
  if (isInPlace)
    write(TileWindow::getWhole(op.getC()), result->elements);
  set(op->getResult(0), result);
}

void Frame::executeDynamicSlice(DynamicSliceOp slice) {
  ArrayRef<Element> source = getTile(slice.getSource()).elements;
  MutableArrayRef<Element> result = define(slice);
  // What is left of the part after clipping it to the source.
  Coordinates shape(slice.getType().getShape());
  ArrayRef<int64_t> limits = slice.getSource().getType().getShape();
  Strided to = Strided::getRowMajor(shape);
  Strided from = Strided::getRowMajor(limits);
  for (auto [dim, value] : llvm::enumerate(slice.getOffsets())) {
    int64_t offset = std::clamp(getInteger(value), -shape[dim], limits[dim]);
    int64_t first = std::max<int64_t>(offset, 0);
    from.offset += first * from.strides[dim];
    to.offset += (first - offset) * to.strides[dim];
    shape[dim] = std::min(offset + shape[dim], limits[dim]) - first;
  }
  forEachPair(shape, to, from,
              [&](int64_t place, int64_t at) { result[place] = source[at]; });
}

void Frame::executeAssume(AssumeOp assume) {
  int64_t value = getInteger(assume.getValue());
  int64_t divisor = assume.getDivisor();
  auto [least, most] = assume.getQuotientRange();
  int64_t allowed =
      std::clamp(llvm::divideFloorSigned(value, divisor), least, most) *
      divisor;
  if (allowed != value)
    failIfChecked(assume.getValue(), "is false of " + Twine(value));
  define(assume).front().bits = encodeInteger(getElementType(assume), allowed);
}

bool Frame::executeOnTiles(Operation *op) {
  bool isKnown = true;
  // Defines the result by where in the source each of its elements is.
  auto rearrange = [&](auto op, function_ref<void(Strided &)> adjust) {
    Strided from = Strided::getRowMajor(op.getSource().getType().getShape());
    adjust(from);
    ArrayRef<int64_t> shape = op.getType().getShape();
    ArrayRef<Element> source = getTile(op.getSource()).elements;
    MutableArrayRef<Element> result = define(op);
    forEachPair(shape, Strided::getRowMajor(shape), from,
                [&](int64_t to, int64_t at) { result[to] = source[at]; });
  };
  TypeSwitch<Operation *>(op)
      .Case([&](arith::ConstantOp constant) {
        isKnown = fillConstant(constant.getValue(), define(constant));
      })
      .Case([&](arith::SelectOp select) {
        Value condition = select.getCondition();
        if (isa<MemRefType, TokenType>(select.getType()))
          return set(select,
                     get(getInteger(condition) ? select.getTrueValue()
                                               : select.getFalseValue()));
        ArrayRef<Element> conditions = getTile(condition).elements;
        ArrayRef<Element> ifTrue = getTile(select.getTrueValue()).elements;
        ArrayRef<Element> ifFalse = getTile(select.getFalseValue()).elements;
        for (auto [index, result] : llvm::enumerate(define(select))) {
          Element choice = conditions[conditions.size() == 1 ? 0 : index];
          result = (choice.bits ? ifTrue : ifFalse)[index];
          result.isDefined &= choice.isDefined;
        }
      })
      .Case([&](tensor::SplatOp splat) {
        llvm::fill(define(splat), getTile(splat.getInput()).elements.front());
      })
      .Case([&](tensor::ExtractOp extract) {
        int64_t ordinal = 0;
        for (auto [value, size] :
             llvm::zip_equal(extract.getIndices(),
                             extract.getTensor().getType().getShape())) {
          int64_t index = getInteger(value);
          if (index < 0 || index >= size)
            return fail("reads outside its tile");
          ordinal = ordinal * size + index;
        }
        define(extract).front() =
            getTile(extract.getTensor()).elements[ordinal];
      })
      .Case([&](IotaOp iota) {
        ArrayRef<int64_t> shape = iota.getType().getShape();
        Strided coordinate = {0, Coordinates(shape.size(), 0)};
        coordinate.strides[iota.getDim()] = 1;
        ElementType type = getElementType(iota);
        MutableArrayRef<Element> result = define(iota);
        forEachPair(shape, Strided::getRowMajor(shape), coordinate,
                    [&](int64_t to, int64_t value) {
                      result[to].bits = encodeInteger(type, value);
                    });
      })
      .Case([&](BroadcastOp broadcast) {
        rearrange(broadcast, [&](Strided &from) {
          from.strides.insert(from.strides.begin() + broadcast.getDim(), 0);
        });
      })
      .Case([&](TransposeOp transpose) {
        rearrange(transpose, [&](Strided &from) {
          applyPermutationToVector(from.strides, transpose.getOrder());
        });
      })
      .Case([&](SliceOp slice) {
        rearrange(slice, [&](Strided &from) {
          from.offset = linearize(slice.getOffsets(), from.strides);
        });
      })
      .Case([&](DynamicSliceOp slice) { executeDynamicSlice(slice); })
      .Case([&](AssumeOp assume) { executeAssume(assume); })
      .Case([&](ConvertLayoutOp convert) {
        rearrange(convert, [](Strided &) {});
      })
      .Case([&](ReduceOp reduce) { executeReduce(reduce); })
      .Case<GemmOp, GemmAsyncOp>([&](auto product) { executeProduct(product); })
      .Case([&](WaitOp wait) {
        if (!wait.getResult())
          return;
        if (getTile(wait.getToken()).type != wait.getResult().getType())
          return fail("has another type than its product's accumulator");
        set(wait.getResult(), get(wait.getToken()));
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown;
}
