//===- TileDocuments.h - Diagnostics of the open .tile files ----*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_LSP_SERVER_TILEDOCUMENTS_H
#define TILE_TOOLS_TILE_LSP_SERVER_TILEDOCUMENTS_H

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/LSP/Transport.h"

namespace tile {

class TileDocuments {
public:
  explicit TileDocuments(llvm::lsp::JSONTransport &transport)
      : transport(transport) {}

  /// Returns false unless the message opens, changes or closes a `.tile` file.
  bool handle(llvm::StringRef message);

private:
  void publish(const llvm::lsp::URIForFile &uri, int64_t version);

  llvm::lsp::JSONTransport &transport;
  /// Their text, by path.
  llvm::StringMap<std::string> open;
};

} // namespace tile

#endif // TILE_TOOLS_TILE_LSP_SERVER_TILEDOCUMENTS_H
