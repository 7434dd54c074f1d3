//===- TileInterfaces.td - What passes ask of whole kinds of ops ----------===//

#ifndef TILE_DIALECT_TILE_IR_TILEINTERFACES_TD
#define TILE_DIALECT_TILE_IR_TILEINTERFACES_TD

include "mlir/IR/OpBase.td"

class Tile_OpInterface<string name> : OpInterface<name> {
  let cppNamespace = "::tile";
}

def Tile_ProductOpInterface : Tile_OpInterface<"ProductOpInterface"> {
  let description = [{
    A matrix product, wherever its operands and its accumulator lie.
  }];
  let methods = [
    InterfaceMethod<"Whether A is K x M.", "bool", "getTransposeA">,
    InterfaceMethod<"Whether B is N x K.", "bool", "getTransposeB">
  ];
  let extraSharedClassDeclaration = [{
    /// Which coordinate of A (operand 0) or B (1) is summed over.
    int getKDim(unsigned operand) {
      return operand == 0 ? !$_op.getTransposeA() : $_op.getTransposeB();
    }
  }];
}

def Tile_AccessOpInterface : Tile_OpInterface<"AccessOpInterface"> {
  let description = [{
    An op whose threads move a tile to or from memory.
  }];
  let methods = [
    InterfaceMethod<[{
      The part of memory that the plan describes: a copy's source, and what an
      op with an index tile would touch if its rows were consecutive.
    }], "::tile::TileWindow", "getWindow">,
    InterfaceMethod<"The width and the guards, or null before they are chosen.",
                    "::tile::AccessAttr", "getAccessAttr">,
    InterfaceMethod<"Records the width and the guards.", "void",
                    "setAccessAttr", (ins "::tile::AccessAttr":$access)>
  ];
}

def Tile_AsyncOpInterface : Tile_OpInterface<"AsyncOpInterface"> {
  let description = [{
    An op that may hand its work to a unit which finishes it later.
  }];
  let methods = [
    InterfaceMethod<"The unit, as far as instructions have been chosen.",
                    "::tile::AsyncUnit", "getAsyncUnit">
  ];
}

def Tile_PackedViewOpInterface : Tile_OpInterface<"PackedViewOpInterface"> {
  let description = [{
    A view of its first operand in which two elements count as one.
  }];
  let methods = [
    InterfaceMethod<"The axis that is halved.", "uint32_t", "getAxis">
  ];
}

#endif // TILE_DIALECT_TILE_IR_TILEINTERFACES_TD
