//===- Peer.cpp - Finds the peers, and is the simplest one ----------------===//

#include "Peer.h"

#include "DeviceData.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

#include <dlfcn.h>

using namespace tile;
using llvm::StringRef;

Result<VendorLibrary> VendorLibrary::open(StringRef name, StringRef variable,
                                          llvm::ArrayRef<StringRef> files) {
  std::vector<std::string> paths;
  if (auto path = llvm::sys::Process::GetEnv(variable)) {
    paths.push_back(*path);
  } else {
    std::string toolkit =
        llvm::sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda");
    for (StringRef file : files)
      paths.insert(paths.end(), {file.str(), toolkit + "/lib64/" + file.str()});
  }
  std::string firstReason;
  for (const std::string &path : paths) {
    if (void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL))
      return VendorLibrary(name, handle);
    if (firstReason.empty())
      firstReason = dlerror();
  }
  return Error{llvm::formatv("cannot load {0} ({1} may name it, and --no-peer "
                             "does without it): {2}",
                             name, variable, firstReason)};
}

void *VendorLibrary::find(const std::string &symbol) {
  void *address = dlsym(handle, symbol.c_str());
  if (!address && status)
    status = Error{name + " has no function " + symbol};
  return address;
}

namespace {

class Memcpy final : public Peer {
public:
  explicit Memcpy(CudaDevice &device) : device(device) {}

  Result<PeerAlgorithms>
  getAlgorithms(const Request &request,
                std::span<const Argument> arguments) override {
    size_t read = getBytes(arguments.front());
    size_t written = getBytes(arguments.back());
    size_t bytes = (read + written) / 2;
    DeviceAddress from = arguments.front().bits, to = arguments.back().bits;
    // One of the two is too small if the types differ.
    auto spare = std::make_shared<DeviceMemory>();
    if (read != written) {
      Result<DeviceMemory> memory = DeviceMemory::allocate(device, bytes);
      if (!memory)
        return memory.error();
      *spare = std::move(*memory);
      (read < written ? from : to) = spare->getAddress();
    }
    return PeerAlgorithms{.name = "memcpy",
                          .candidates = {{[this, spare, to, from, bytes] {
                            return device.copy(to, from, bytes);
                          }}}};
  }

private:
  CudaDevice &device;
};

} // namespace

Result<std::unique_ptr<Peer>> tile::openMemcpy(CudaDevice &device) {
  return {std::make_unique<Memcpy>(device)};
}

PeerOpener tile::getPeerOpener(Request::Kind kind) {
  switch (kind) {
  case Request::Kind::Gemm:
    return openCublasLt;
  case Request::Kind::Conv:
  case Request::Kind::Attention:
    return openCudnn;
  case Request::Kind::Rowwise:
    return openMemcpy;
  }
  llvm_unreachable("unknown kind of request");
}
