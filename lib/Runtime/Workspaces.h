//===- Workspaces.h - A program's own workspaces ----------------*- C++ -*-===//

#ifndef TILE_LIB_RUNTIME_WORKSPACES_H
#define TILE_LIB_RUNTIME_WORKSPACES_H

#include "tile/Runtime/Argument.h"

#include <map>

namespace tile {

/// Two launches share a workspace only if one must end before the other starts.
/// So each stream has its own, and so has each stream of a captured graph.
class Workspaces {
public:
  /// At least `bytes`, for a launch that is submitted before the next call.
  Result<const DeviceMemory *> provide(Device &device, Stream stream,
                                       size_t bytes);

private:
  using Key = std::pair<Stream, std::thread::id>;
  struct Workspace {
    /// As in `StreamIdentity`.
    uint64_t number = 0;
    DeviceMemory memory;
  };
  struct GraphWorkspace : Workspace {
    Key key;
    /// Expires when the graph can no longer run.
    std::weak_ptr<void> graph;
  };

  Result<const DeviceMemory *> provideForStream(Device &device, const Key &key,
                                                uint64_t number, size_t bytes);
  Result<const DeviceMemory *> provideForGraph(Device &device, const Key &key,
                                               uint64_t number, size_t bytes);

  /// By handle and not by number, so that a stream or a thread that takes the
  /// place of one that has ended releases its workspace.
  std::map<Key, Workspace> ofStreams;
  std::vector<GraphWorkspace> ofGraphs;
};

} // namespace tile

#endif // TILE_LIB_RUNTIME_WORKSPACES_H
