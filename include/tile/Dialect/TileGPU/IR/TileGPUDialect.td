//===- TileGPUDialect.td - The dialect that passes write ------------------===//

#ifndef TILE_DIALECT_TILEGPU_IR_TILEGPUDIALECT_TD
#define TILE_DIALECT_TILEGPU_IR_TILEGPUDIALECT_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"
include "tile/Dialect/Tile/IR/TileAttrs.td"
include "tile/Dialect/Tile/IR/TileInterfaces.td"

def TileGPU_Dialect : Dialect {
  let name = "tile_gpu";
  let cppNamespace = "::tile";
  let summary = "The ops in which passes write down their decisions";
  let description = [{
    No program may hold these ops, and any release may change them. They stand
    among those of the tile dialect, and share its attributes.
  }];
  let dependentDialects = ["::tile::TileDialect"];
  let useDefaultTypePrinterParser = 1;
}

class TileGPU_Op<string mnemonic, list<Trait> traits = []>
    : Op<TileGPU_Dialect, mnemonic, traits # [Tile_NoUnknownAttributes]>;

class TileGPU_Type<string name, string typeMnemonic>
    : TypeDef<TileGPU_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def TileGPU_TensorMapType : TileGPU_Type<"TensorMap", "tensor_map"> {
  let summary = "a description of a global memref for TMA";
}

def TileGPU_ChannelType : TileGPU_Type<"Channel", "channel"> {
  let summary = "the mbarriers that pass a ring's slots between two roles";
}

#endif // TILE_DIALECT_TILEGPU_IR_TILEGPUDIALECT_TD
