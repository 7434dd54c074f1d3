//===- TileDialect.td - The tile dialect and its types -----*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILEDIALECT_TD
#define TILE_DIALECT_TILE_IR_TILEDIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tile";
  let summary = "Copies and matrix products on tiles, for NVIDIA GPUs";
  let description = [{
    A program is a `func.func` over global memrefs and scalars, in which each
    `tile.grid` is one launch. Inside a grid, tiles live in shared memory
    (memrefs from `tile.alloc`) or in registers (`tensor` values, on which
    `arith` and `math` work elementwise).

    A function's arguments may state facts, which every launch checks:

    | Attribute | On | Meaning |
    |---|---|---|
    | `tile.align = 16` | memref | The first element's address is a multiple of this many bytes |
    | `tile.multiple_of = 8` | integer | The value is a multiple of this |
    | `tile.multiple_of = [1, 8]` | memref | So is each size; one number stands for every dynamic size |
    | `tile.stride_multiple_of = [8, 1]` | memref | So is each stride, in elements |
    | `tile.unit_stride = 1` | memref | This axis has stride 1 |
    | `tile.at_most = 1024` | either | The magnitude of the value, or of each size, is at most this |
    | `tile.may_alias` | memref | It may overlap other arguments although one of them is written |

    `tile.stages = N` on an `scf.for` asks for a pipeline N deep.
    `tile.split = N` on one that sums products shares the sum among N blocks.
    `tile.precision = "fast"` on a product lets it keep fewer bits of its sum.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{ void registerAttributes(); }];
}

def Tile_NoUnknownAttributes : NativeOpTrait<"NoUnknownAttributes"> {
  let cppNamespace = "::tile";
}

def Tile_RunsOnDevice : NativeOpTrait<"RunsOnDevice"> {
  let cppNamespace = "::tile";
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits # [Tile_NoUnknownAttributes]>;

class Tile_Type<string name, string typeMnemonic>
    : TypeDef<Tile_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def Tile_TokenType : Tile_Type<"Token", "token"> {
  let summary = "a product that `tile.gemm_async` has started";
}

def Tile_Tensor : StaticShapeTensorOf<[AnySignlessInteger, Index, AnyFloat]>;
def Tile_Mask : Type<Or<[I1.predicate, StaticShapeTensorOf<[I1]>.predicate]>,
                     "i1 or tensor of i1">;
def Tile_MemRef : StridedMemRefOf<[AnySignlessInteger, AnyFloat]>;
def Tile_SharedMemRef : Type<CPred<"::tile::isSharedMemRef($_self)">,
                             "shared memref", "::mlir::MemRefType">;
def Tile_TmemRef : Type<CPred<"::tile::isTmemRef($_self)">,
                        "tensor memory memref", "::mlir::MemRefType">;
def Tile_Buffer : Type<Or<[Tile_SharedMemRef.predicate,
                           Tile_TmemRef.predicate]>,
                       "shared memref or tensor memory", "::mlir::MemRefType">;
def Tile_Accumulator : Type<Or<[Tile_Tensor.predicate, Tile_TmemRef.predicate]>,
                            "tensor or tensor memory", "::mlir::ShapedType">;
def Tile_Operand : Type<Or<[Tile_Tensor.predicate,
                            Tile_SharedMemRef.predicate]>,
                        "tensor or shared memref", "::mlir::ShapedType">;
def Tile_FirstOperand : Type<Or<[Tile_Operand.predicate,
                                 Tile_TmemRef.predicate]>,
                             "tensor or shared memref or tensor memory",
                             "::mlir::ShapedType">;

#endif // TILE_DIALECT_TILE_IR_TILEDIALECT_TD
