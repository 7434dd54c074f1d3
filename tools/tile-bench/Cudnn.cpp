//===- Cudnn.cpp - cuDNN as the peer of conv and attention ----------------===//

#include "CudnnGraph.h"
#include "Peer.h"
#include "tile/Library/Conv.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Casting.h"

#include <mutex>
#include <set>

using namespace tile;
using namespace tile::cudnn;

/// How many of the configurations that each heuristic proposes are considered.
constexpr std::pair<Heuristic, size_t> kProposals[] = {
    {Heuristic::A, 32}, {Heuristic::B, 32}, {Heuristic::Fallback, 8}};
/// How many of one list of a graph's configurations may be compiled at run
/// time, which takes about a second each.
constexpr int kMaxCompilations = 4;
constexpr int64_t kMaxWorkspaceBytes = int64_t{4} << 30;

namespace {

/// An engine with its knobs set, ready to run.
struct Engine {
  Graph *graph;
  Descriptor *plan;
  int64_t workspaceBytes;
  /// It neither transforms the problem nor rounds partial sums.
  bool isPrecise;
};

/// All that cuDNN offers for one request.
struct Search {
  void addEngines(Graph &graph, llvm::ArrayRef<Descriptor *> configs,
                  bool allowsTensorCores);

  std::unique_ptr<Session> session;
  std::vector<Graph> graphs;
  std::vector<Engine> engines;
  /// The configurations that have been looked at, since the lists overlap.
  std::set<std::pair<const Graph *, std::vector<int64_t>>> seen;
  DeviceMemory workspace;
};

class Cudnn final : public Peer {
public:
  Cudnn(CudaDevice &device, const Api &api) : device(device), api(api) {}

  void prepare(const Request &request) override {
    Result<std::shared_ptr<Search>> found = search(request);
    std::scoped_lock lock(mutex);
    if (found)
      prepared[&request] = *found;
  }
  Result<PeerAlgorithms>
  getAlgorithms(const Request &request,
                std::span<const Argument> arguments) override;

private:
  Result<std::shared_ptr<Search>> search(const Request &request);

  CudaDevice &device;
  const Api api;
  std::mutex mutex;
  std::map<const Request *, std::shared_ptr<Search>> prepared;
};

} // namespace

/// The engine's number and its knobs.
static std::vector<int64_t> identify(Session &session, Descriptor *config,
                                     Descriptor *engine) {
  constexpr size_t maxKnobs = 48;
  auto identity = session.get<int64_t>(engine, Attribute::EngineIndex, 1);
  for (Descriptor *knob : session.get(config, Attribute::ConfigKnobs,
                                      Kind::KnobChoice, maxKnobs)) {
    for (Knob kind : session.get<Knob>(knob, Attribute::KnobKind, 1))
      identity.push_back(static_cast<int64_t>(kind));
    llvm::append_range(identity,
                       session.get<int64_t>(knob, Attribute::KnobValue, 1));
  }
  return identity;
}

static std::vector<Descriptor *> listProposals(Session &session,
                                               const Graph &graph) {
  std::vector<Descriptor *> configs;
  for (auto [mode, count] : kProposals)
    llvm::append_range(
        configs,
        session.get(
            session.make(Kind::Heuristics,
                         {{Attribute::HeuristicsGraph, graph.descriptor},
                          {Attribute::HeuristicsMode, mode}}),
            Attribute::HeuristicsResults, Kind::EngineConfig, count));
  return configs;
}

/// Each engine that takes `graph`, with its knobs at their defaults. With few
/// channels the fastest may be one that no heuristic proposes.
static std::vector<Descriptor *> listDefaults(Session &session,
                                              const Graph &graph) {
  auto count =
      session.get<int64_t>(graph.descriptor, Attribute::GraphEngineCount, 1);
  std::vector<Descriptor *> configs;
  for (int64_t index : llvm::seq<int64_t>(count.empty() ? 0 : count[0])) {
    Descriptor *engine =
        session.make(Kind::Engine, {{Attribute::EngineGraph, graph.descriptor},
                                    {Attribute::EngineIndex, index}});
    if (Descriptor *config = session.make(Kind::EngineConfig,
                                          {{Attribute::ConfigEngine, engine}}))
      configs.push_back(config);
  }
  return configs;
}

void Search::addEngines(Graph &graph, llvm::ArrayRef<Descriptor *> configs,
                        bool allowsTensorCores) {
  constexpr size_t maxNotes = 32;
  int compilations = 0;
  for (Descriptor *config : configs) {
    auto engine =
        session->get(config, Attribute::ConfigEngine, Kind::Engine, 1);
    if (engine.empty() ||
        !seen.emplace(&graph, identify(*session, config, engine[0])).second)
      continue;
    auto notes = session->get<NumericalNote>(
        engine[0], Attribute::EngineNumericalNotes, maxNotes);
    auto has = [&](NumericalNote note) {
      return llvm::is_contained(notes, note);
    };
    bool compiles = llvm::is_contained(
        session->get<BehaviorNote>(engine[0], Attribute::EngineBehaviorNotes,
                                   maxNotes),
        BehaviorNote::RuntimeCompilation);
    if (has(NumericalNote::DownConvertsInputs) ||
        (has(NumericalNote::TensorCore) && !allowsTensorCores) ||
        (compiles && compilations == kMaxCompilations))
      continue;

    Descriptor *plan = session->make(
        Kind::Plan, {{Attribute::PlanContext, session->getContext()},
                     {Attribute::PlanConfig, config}});
    auto bytes = session->get<int64_t>(plan, Attribute::PlanWorkspaceBytes, 1);
    if (bytes.empty() || bytes[0] > kMaxWorkspaceBytes)
      continue;
    compilations += compiles;
    engines.push_back({&graph, plan, bytes[0],
                       !has(NumericalNote::ReducedPrecision) &&
                           !has(NumericalNote::Fft) &&
                           !has(NumericalNote::Winograd)});
  }
}

Result<std::shared_ptr<Search>> Cudnn::search(const Request &request) {
  if (Status current = device.makeCurrent(); !current)
    return current.error();
  // A context serves one thread at a time.
  auto session = Session::open(api);
  if (!session)
    return session.error();
  auto found = std::make_shared<Search>(Search{std::move(*session)});
  found->graphs = buildGraphs(*found->session, request);
  const auto *conv = llvm::dyn_cast<ConvRequest>(&request);
  bool allowsTensorCores =
      !conv || conv->dtype != ElementType::F32 || conv->tf32;
  for (auto list : {listProposals, listDefaults})
    for (Graph &graph : found->graphs)
      found->addEngines(graph, list(*found->session, graph), allowsTensorCores);
  return found;
}

/// Tells an engine where its tensors are.
static Descriptor *makePack(Search &search, const Engine &engine,
                            std::span<const Argument> arguments) {
  std::vector<int64_t> ids;
  std::vector<void *> pointers;
  for (const Argument &argument : arguments) {
    ids.push_back(ids.size() + 1);
    pointers.push_back(reinterpret_cast<void *>(argument.bits));
  }
  for (Graph::Constant &constant : engine.graph->constants) {
    ids.push_back(constant.id);
    pointers.push_back(&constant.bits);
  }
  return search.session->make(
      Kind::VariantPack,
      {{Attribute::PackIds, ids},
       {Attribute::PackPointers, pointers},
       {Attribute::PackWorkspace,
        reinterpret_cast<void *>(search.workspace.getAddress())}});
}

Result<PeerAlgorithms>
Cudnn::getAlgorithms(const Request &request,
                     std::span<const Argument> arguments) {
  auto ready = prepared.extract(&request);
  Result<std::shared_ptr<Search>> searched =
      ready ? ready.mapped() : search(request);
  if (!searched)
    return searched.error();
  const std::shared_ptr<Search> &found = *searched;
  int64_t bytes = 1;
  for (const Engine &engine : found->engines)
    bytes = std::max(bytes, engine.workspaceBytes);
  Result<DeviceMemory> workspace = DeviceMemory::allocate(device, bytes);
  if (!workspace)
    return workspace.error();
  found->workspace = std::move(*workspace);
  if (Status current = device.makeCurrent(); !current)
    return current.error();

  PeerAlgorithms algorithms{"cudnn"};
  for (const Engine &engine : found->engines) {
    Descriptor *pack = makePack(*found, engine, arguments);
    Contender contender{[found, plan = engine.plan, pack] {
      return found->session->execute(plan, pack);
    }};
    // The first run loads the code.
    if (!pack || !contender.submit())
      continue;
    if (engine.isPrecise && !algorithms.reference.submit)
      algorithms.reference = contender;
    algorithms.candidates.push_back(std::move(contender));
  }
  return algorithms;
}

Result<std::unique_ptr<Peer>> tile::openCudnn(CudaDevice &device) {
  auto library = VendorLibrary::open("cuDNN", "TILE_CUDNN", {"libcudnn.so.9"});
  if (!library)
    return library.error();
  Api api{};
  library->bind(api.create, "cudnnCreate");
  library->bind(api.destroy, "cudnnDestroy");
  library->bind(api.getErrorString, "cudnnGetErrorString");
  library->bind(api.getLastErrorString, "cudnnGetLastErrorString");
  library->bind(api.backendCreateDescriptor, "cudnnBackendCreateDescriptor");
  library->bind(api.backendDestroyDescriptor, "cudnnBackendDestroyDescriptor");
  library->bind(api.backendFinalize, "cudnnBackendFinalize");
  library->bind(api.backendSetAttribute, "cudnnBackendSetAttribute");
  library->bind(api.backendGetAttribute, "cudnnBackendGetAttribute");
  library->bind(api.backendExecute, "cudnnBackendExecute");
  Status status = library->getStatus();
  if (status)
    status = device.makeCurrent();
  if (!status)
    return status.error();
  // Starts the library, before several threads use it.
  if (auto session = Session::open(api); !session)
    return session.error();
  return {std::make_unique<Cudnn>(device, api)};
}
