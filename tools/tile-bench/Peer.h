//===- Peer.h - The library that a kernel is checked and timed against ----===//

#ifndef TILE_TOOLS_TILE_BENCH_PEER_H
#define TILE_TOOLS_TILE_BENCH_PEER_H

#include "tile/Driver/Measurement.h"
#include "tile/Library/Request.h"

namespace tile {

/// The ways in which a peer can solve one problem.
struct PeerAlgorithms {
  /// As the report calls them.
  std::string name;
  /// A precise one, whose result ours is checked against. It is empty if the
  /// peer only does work of the same size.
  Contender reference;
  /// The fastest of these is what ours is timed against.
  std::vector<Contender> candidates;
};

class Peer {
public:
  virtual ~Peer() = default;

  /// Does the part of `getAlgorithms` that needs no arguments, ahead of it. Any
  /// number of threads may call this.
  virtual void prepare(const Request &request) {}

  /// `arguments` are those of the library's kernel. There are no candidates if
  /// the peer cannot solve the problem.
  virtual Result<PeerAlgorithms>
  getAlgorithms(const Request &request,
                std::span<const Argument> arguments) = 0;
};

/// Loads the environment's TILE_CUBLASLT, else the system's cuBLASLt. It solves
/// gemm requests, without their epilogues.
Result<std::unique_ptr<Peer>> openCublasLt(CudaDevice &device);

/// Loads the environment's TILE_CUDNN, else the system's cuDNN 9. It solves
/// conv and attention requests.
Result<std::unique_ptr<Peer>> openCudnn(CudaDevice &device);

/// A copy within the device, of as many bytes as a request's first operand and
/// its last have together.
Result<std::unique_ptr<Peer>> openMemcpy(CudaDevice &device);

using PeerOpener = Result<std::unique_ptr<Peer>> (*)(CudaDevice &);
PeerOpener getPeerOpener(Request::Kind kind);

/// One of NVIDIA's libraries, which stays loaded.
class VendorLibrary {
public:
  /// Opens the file that the environment's `variable` names, else the first of
  /// `files` that the loader or the CUDA toolkit has.
  static Result<VendorLibrary> open(llvm::StringRef name,
                                    llvm::StringRef variable,
                                    llvm::ArrayRef<llvm::StringRef> files);

  template <typename Function>
  void bind(Function &function, const llvm::Twine &symbol) {
    function = reinterpret_cast<Function>(find(symbol.str()));
  }
  /// Fails if a symbol was missing.
  const Status &getStatus() const { return status; }

private:
  VendorLibrary(llvm::StringRef name, void *handle)
      : name(name), handle(handle) {}
  void *find(const std::string &symbol);

  std::string name;
  void *handle;
  Status status;
};

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_PEER_H
