//===- tile-lsp-server.cpp - Serves tile IR and .tile files to editors ----===//
//
// MLIR's server takes no other language, and reads standard input. So it gets a
// stream in its place, which keeps the messages about .tile files back.
//
//===----------------------------------------------------------------------===//

#include "TileDocuments.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "tile/InitAll.h"
#include "llvm/Support/CommandLine.h"

#include <cstdio>

using namespace llvm;

namespace {
class MessageFilter {
public:
  /// Blocks until there is a message for MLIR's server, or the input ends.
  ssize_t read(char *buffer, size_t size);

private:
  std::FILE *editor = stdin;
  lsp::JSONStreamStyle style = lsp::Standard;
  std::optional<lsp::JSONTransport> transport;
  std::optional<tile::TileDocuments> documents;
  std::string unread;
};
} // namespace

/// MLIR's options exist only while its server runs.
template <typename T>
static T getOption(StringRef name) {
  return *static_cast<cl::opt<T> *>(cl::getRegisteredOptions().lookup(name));
}

ssize_t MessageFilter::read(char *buffer, size_t size) {
  if (!documents) {
    style = getOption<lsp::JSONStreamStyle>("input-style");
    documents.emplace(
        transport.emplace(editor, outs(), style, getOption<bool>("pretty")));
  }
  lsp::JSONTransportInputOverFile input(editor, style);
  while (unread.empty() && !input.isEndOfInput() && !input.hasError()) {
    std::string message;
    if (failed(input.readMessage(message)) || documents->handle(message))
      continue;
    unread = style == lsp::Delimited
                 ? message + "\n// -----\n"
                 : "Content-Length: " + std::to_string(message.size()) +
                       "\r\n\r\n" + message;
  }
  size_t count = unread.copy(buffer, size);
  unread.erase(0, count);
  return static_cast<ssize_t>(count);
}

int main(int argc, char **argv) {
  MessageFilter filter;
  auto read = [](void *self, char *buffer, size_t size) {
    return static_cast<MessageFilter *>(self)->read(buffer, size);
  };
  stdin = fopencookie(&filter, "r", {.read = read});

  mlir::DialectRegistry registry;
  tile::registerAllDialects(registry);
  return failed(mlir::MlirLspServerMain(argc, argv, registry));
}
