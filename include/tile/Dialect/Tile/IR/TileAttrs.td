//===- TileAttrs.td - Layouts, memory spaces and decisions -*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILEATTRS_TD
#define TILE_DIALECT_TILE_IR_TILEATTRS_TD

include "mlir/IR/EnumAttr.td"
include "tile/Dialect/Tile/IR/TileDialect.td"

class Tile_Attr<string name, string attrMnemonic>
    : AttrDef<Tile_Dialect, name> {
  let mnemonic = attrMnemonic;
}

class Tile_Enum<string name, string summary, list<list<string>> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases),
                           I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::tile";
  let genSpecializedAttr = 0;
}

def Tile_GemmFamily : Tile_Enum<"GemmFamily", "family of matrix instructions", [
  ["Fma", "fma"], ["Mma", "mma"], ["Wgmma", "wgmma"], ["Tcgen05", "tcgen05"]
]>;
def Tile_GemmFamilyAttr
    : EnumAttr<Tile_Dialect, Tile_GemmFamily, "gemm_family">;

def Tile_CopyFamily : Tile_Enum<"CopyFamily", "family of copy instructions", [
  ["Registers", "registers"], ["CpAsync", "cp_async"], ["Tma", "tma"]
]>;
def Tile_CopyFamilyAttr
    : EnumAttr<Tile_Dialect, Tile_CopyFamily, "copy_family">;

def Tile_Datapath : Tile_Enum<"Datapath", "layout of tensor memory", [
  ["D", "D"], ["F", "F"], ["E", "E"], ["A", "A"], ["B", "B"]
]>;
def Tile_DatapathAttr : EnumAttr<Tile_Dialect, Tile_Datapath, "datapath">;

def Tile_Combiner : Tile_Enum<"Combiner", "combiner of a reduction", [
  ["Add", "add"], ["Mul", "mul"],
  ["AddF", "addf"], ["MulF", "mulf"],
  ["MaximumF", "maximumf"], ["MinimumF", "minimumf"],
  ["MaxNumF", "maxnumf"], ["MinNumF", "minnumf"],
  ["AddI", "addi"], ["MulI", "muli"],
  ["MaxSI", "maxsi"], ["MinSI", "minsi"],
  ["MaxUI", "maxui"], ["MinUI", "minui"],
  ["AndI", "andi"], ["OrI", "ori"], ["XOrI", "xori"]
]>;
def Tile_CombinerAttr : EnumAttr<Tile_Dialect, Tile_Combiner, "combiner"> {
  let assemblyFormat = "`<` $value `>`";
}

def Tile_MemoryOrder : Tile_Enum<"MemoryOrder", "order of an atomic", [
  ["Relaxed", "relaxed"], ["Acquire", "acquire"], ["Release", "release"],
  ["AcqRel", "acq_rel"]
]>;
def Tile_MemoryOrderAttr
    : EnumAttr<Tile_Dialect, Tile_MemoryOrder, "memory_order">;

def Tile_LayoutAttr : Tile_Attr<"Layout", "layout"> {
  let summary = "a map between a tile's coordinates and hardware axes";
  let description = [{
    After the tile's shape come the digits of each hardware axis, least
    significant first. `d1 div 2 mod 4` is a digit of the tile's second
    coordinate, and `any 2` a digit along which elements repeat. Digits may
    cover more than the shape; the excess is padding.

    On a tensor type it is the encoding, and has the axes `register`, `lane`
    and `warp`. In `#tile.shared` it has the axis `offset`, and may have a
    `swizzle` of 32, 64 or 128 bytes; the widest may have `atom = 32`. A layout
    that a program writes is a pin.

    ```mlir
    #accumulator = #tile.layout<[16, 8],
        register = [d1 mod 2, d0 div 8 mod 2],
        lane = [d1 div 2 mod 4, d0 mod 8], warp = [any 4]>
    #rows = #tile.layout<[128, 32], offset = [d1 mod 32, d0 mod 128],
                         swizzle = 64>
    ```
  }];
  let parameters = (ins AttrOrTypeParameter<"::tile::Layout", "",
                                            "const ::tile::Layout &">:$value);
  let hasCustomAssemblyFormat = 1;
}

def Tile_SharedAttr : Tile_Attr<"Shared", "shared"> {
  let summary = "the memory space of shared memory";
  let description = [{
    It holds the layout of the whole buffer, once that is inferred or if it is
    pinned. A subview keeps the attribute, and so the layout, of its buffer.
  }];
  let parameters = (ins OptionalParameter<"::tile::LayoutAttr">:$layout);
  let assemblyFormat = "(`<` qualified($layout)^ `>`)?";
  let genVerifyDecl = 1;
}

def Tile_TmemAttr : Tile_Attr<"Tmem", "tmem"> {
  let summary = "the memory space of tensor memory";
  let description = [{
    sm_100 keeps accumulators and A operands there, in 128 lanes of 512 columns.
  }];
}

def Tile_AccessAttr : Tile_Attr<"Access", "access"> {
  let summary = "how a load, store or copy reaches memory";
  let description = [{
    Each instruction moves `width` elements along the tile's coordinate `dim`.
    `below` and `above` list the memref's axes on which an element may lie
    before the start or past the end, and so needs a guard. `interior_width`
    is the width for tiles that lie wholly inside, and `matrix` selects
    `ldmatrix` or `stmatrix` (2 is their transposed form). In a `realigned`
    store, lanes whose elements lie past an aligned boundary wait for the row's
    next instruction.
  }];
  let parameters = (ins
    "int":$dim, "int64_t":$width, "int64_t":$interior_width,
    DefaultValuedParameter<"unsigned", "0">:$matrix,
    OptionalArrayRefParameter<"int64_t">:$below,
    OptionalArrayRefParameter<"int64_t">:$above,
    DefaultValuedParameter<"bool", "false">:$realigned);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    bool isGuarded() const {
      return !getBelow().empty() || !getAbove().empty();
    }
  }];
}

#endif // TILE_DIALECT_TILE_IR_TILEATTRS_TD
