//===- TileDocuments.cpp - Diagnostics of the open .tile files ------------===//

#include "TileDocuments.h"

#include "tile/Language/Language.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;
using namespace tile;

/// The word at a diagnostic's place. The protocol counts UTF-16 units.
static lsp::Range getRange(const SMDiagnostic &diagnostic) {
  StringRef line = diagnostic.getLineContents();
  size_t column = std::max(diagnostic.getColumnNo(), 0);
  SmallVector<UTF16> before;
  convertUTF8ToUTF16String(line.take_front(column), before);
  size_t length = line.substr(column)
                      .take_while([](char c) { return isAlnum(c) || c == '_'; })
                      .size();
  lsp::Position start(std::max(diagnostic.getLineNo() - 1, 0),
                      static_cast<int>(before.size()));
  return {
      start,
      {start.line, start.character + std::max(static_cast<int>(length), 1)}};
}

void TileDocuments::publish(const lsp::URIForFile &uri, int64_t version) {
  lsp::PublishDiagnosticsParams published(uri, version);
  std::vector<lsp::Diagnostic> &all = published.diagnostics;
  std::vector<SMDiagnostic> found;
  if (auto text = open.find(uri.file()); text != open.end())
    found = language::diagnose(text->second, uri.file());
  for (const SMDiagnostic &diagnostic : found) {
    bool isHere = diagnostic.getFilename() == uri.file();
    if (diagnostic.getKind() == SourceMgr::DK_Error) {
      lsp::Diagnostic &error = all.emplace_back();
      error.range = isHere ? getRange(diagnostic) : lsp::Range();
      error.severity = lsp::DiagnosticSeverity::Error;
      error.source = "tile";
      error.message = json::fixUTF8(diagnostic.getMessage());
      if (isHere)
        continue;
    } else if (isHere && all.back().range == lsp::Range()) {
      // An error in an imported function is shown at its call.
      all.back().range = getRange(diagnostic);
    }
    std::optional<lsp::URIForFile> file =
        expectedToOptional(lsp::URIForFile::fromFile(diagnostic.getFilename()));
    auto &related = all.back().relatedInformation;
    if (file)
      (related ? *related : related.emplace())
          .emplace_back(lsp::Location(*file, getRange(diagnostic)),
                        json::fixUTF8(diagnostic.getMessage()));
  }
  transport.notify("textDocument/publishDiagnostics", published);
}

bool TileDocuments::handle(StringRef message) {
  std::optional<json::Value> parsed = expectedToOptional(json::parse(message));
  const json::Object *object = parsed ? parsed->getAsObject() : nullptr;
  if (!object || !object->get("params"))
    return false;
  auto is = [&](StringRef method, auto &parameters) {
    json::Path::Root root;
    return object->getString("method") == method &&
           fromJSON(*object->get("params"), parameters, root);
  };

  if (lsp::DidOpenTextDocumentParams opened;
      is("textDocument/didOpen", opened)) {
    const lsp::TextDocumentItem &document = opened.textDocument;
    if (!document.uri.file().ends_with(".tile") &&
        document.languageId != "tile")
      return false;
    open[document.uri.file()] = document.text;
    publish(document.uri, document.version);
    return true;
  }
  if (lsp::DidChangeTextDocumentParams changed;
      is("textDocument/didChange", changed)) {
    auto text = open.find(changed.textDocument.uri.file());
    if (text != open.end() &&
        succeeded(lsp::TextDocumentContentChangeEvent::applyTo(
            changed.contentChanges, text->second)))
      publish(changed.textDocument.uri, changed.textDocument.version);
    return text != open.end();
  }
  lsp::DidCloseTextDocumentParams closed;
  if (!is("textDocument/didClose", closed) ||
      !open.erase(closed.textDocument.uri.file()))
    return false;
  publish(closed.textDocument.uri, 0);
  return true;
}
