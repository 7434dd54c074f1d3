//===- Peer.h - The library that a kernel is checked and timed against ----===//

#ifndef TILE_TOOLS_TILE_BENCH_PEER_H
#define TILE_TOOLS_TILE_BENCH_PEER_H

#include "tile/Library/Measurement.h"
#include "tile/Library/Request.h"

namespace tile {

/// The ways in which a peer can solve one problem.
struct PeerAlgorithms {
  /// The most precise one, whose result ours is checked against.
  Contender reference;
  /// The fastest of these is what ours is timed against.
  std::vector<Contender> candidates;
  /// The relative difference that rounding can explain.
  double tolerance = 0;
};

class Peer {
public:
  virtual ~Peer() = default;

  virtual std::string getName() const = 0;

  /// `arguments` are those of the library's kernel. There are no candidates if
  /// the peer cannot solve the problem.
  virtual Result<PeerAlgorithms>
  getAlgorithms(const Request &request,
                std::span<const Argument> arguments) = 0;
};

/// Loads the environment's TILE_CUBLASLT, else the system's cuBLASLt. It solves
/// gemm requests.
Result<std::unique_ptr<Peer>> openCublasLt(CudaDevice &device);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_PEER_H
