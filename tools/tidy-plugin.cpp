//===- tidy-plugin.cpp - Keeps clang-tidy out of system headers -----------===//
//
// clang-tidy reports nothing in a system header, but the checks of names, and
// any that asks for a node's parent, still walk all of them. With MLIR that is
// four fifths of its time. This narrows their walk as clangd does.
//
//===----------------------------------------------------------------------===//

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

class ScopeNarrower final : public ASTConsumer {
public:
  void HandleTranslationUnit(ASTContext &context) override {
    // What is precompiled is never loaded. It holds none of the project's code.
    std::vector<Decl *> own;
    for (Decl *decl : context.getTranslationUnitDecl()->noload_decls())
      if (!decl->isFromASTFile() && decl->getLocation().isValid() &&
          !context.getSourceManager().isInSystemHeader(decl->getLocation()))
        own.push_back(decl);
    context.setTraversalScope(own);
  }
};

class NarrowScope final : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &,
                                                 StringRef) override {
    return std::make_unique<ScopeNarrower>();
  }
  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

} // namespace

static const FrontendPluginRegistry::Add<NarrowScope>
    registration("narrow-scope", "Walks only the project's declarations");
