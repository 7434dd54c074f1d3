//===- ConvSource.cpp - The text of a convolution's kernel ----------------===//
//
// The files of kernels/conv serve every rank and layout, and so cannot have a
// signature. A request adds that: a kernel which calls the chosen form.
//
//===----------------------------------------------------------------------===//

#include "ConvModel.h"
#include "ConvStandIn.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

constexpr std::pair<StringLiteral, StringLiteral> kFiles[] = {
    {
        "elementwise",
#include "kernels/conv/elementwise.tile.inc"
    },
    {
        "empty",
#include "kernels/conv/empty.tile.inc"
    },
    {
        "general",
#include "kernels/conv/general.tile.inc"
    },
    {
        "halo",
#include "kernels/conv/halo.tile.inc"
    },
    {
        "matrices",
#include "kernels/conv/matrices.tile.inc"
    },
    {
        "merged",
#include "kernels/conv/merged.tile.inc"
    },
    {
        "mirror",
#include "kernels/conv/mirror.tile.inc"
    },
    {
        "phases",
#include "kernels/conv/phases.tile.inc"
    },
    {
        "planes",
#include "kernels/conv/planes.tile.inc"
    },
    {
        "problem",
#include "kernels/conv/problem.tile.inc"
    },
    {
        "repair",
#include "kernels/conv/repair.tile.inc"
    },
    {
        "resident",
#include "kernels/conv/resident.tile.inc"
    },
    {
        "runs",
#include "kernels/conv/runs.tile.inc"
    },
    {
        "runs_dgrad",
#include "kernels/conv/runs_dgrad.tile.inc"
    },
    {
        "strip_views",
#include "kernels/conv/strip_views.tile.inc"
    },
    {
        "strips",
#include "kernels/conv/strips.tile.inc"
    },
    {
        "strips_wgrad",
#include "kernels/conv/strips_wgrad.tile.inc"
    },
};

namespace {

/// Makes one text of some files and of all that they import.
class Bundle {
public:
  void add(StringRef name);

  std::string text;

private:
  StringSet<> added;
};

/// A function of kernels/conv.
struct Function {
  StringRef file, name;
};

} // namespace

void Bundle::add(StringRef name) {
  if (!added.insert(name).second)
    return;
  const auto *file =
      find_if(kFiles, [&](const auto &entry) { return entry.first == name; });
  std::string own;
  for (StringRef line : split(file->second, '\n')) {
    if (line.consume_front("import \""))
      add(line.split('.').first);
    else if (!line.empty() || !own.ends_with("\n\n"))
      own += line.str() + '\n';
  }
  text += own;
}

static Function findForm(const ConvTiling &tiling, Pass pass) {
  bool isWgrad = pass == Pass::Wgrad;
  if (tiling.slide > 0)
    return isWgrad ? Function{"strips_wgrad", "strips_wgrad"}
                   : Function{"strips", "strips"};
  if (tiling.direct > 0)
    return {"elementwise", isWgrad ? "elementwise_wgrad" : "elementwise"};
  if (tiling.resident > 0)
    return {"resident", "resident"};
  if (tiling.halo > 0)
    return {"halo", isWgrad ? "halo_wgrad" : "halo"};
  if (tiling.cell > 0 && pass == Pass::Dgrad)
    return {"runs_dgrad", "runs_dgrad"};
  return {"general", isWgrad ? "general_wgrad" : "general"};
}

/// Each dynamic size has a name of its own, since `convolution` compares them.
static std::string formatArgument(const Operand &operand) {
  SmallVector<std::string> sizes;
  for (auto [axis, size] : enumerate(operand.shape))
    sizes.push_back(size == kDynamicSize
                        ? StringRef(operand.name).upper() + utostr(axis)
                        : itostr(size));
  auto strides = map_range(operand.strides, [](int64_t stride) {
    return stride == kDynamicSize ? "None" : itostr(stride);
  });
  return formatv("{0}: {1}[{2}] with(strides = {3})", operand.name,
                 getName(operand.type), join(sizes, ", "),
                 operand.strides.empty() ? "\"dense\""
                                         : "[" + join(strides, ", ") + "]");
}

/// The call that states the problem.
static std::string formatProblem(const ConvRequest &conv) {
  std::array<std::string, 3> names;
  for (auto [tensor, operand] :
       zip_equal(conv.getTensors(), conv.getOperands()))
    names[static_cast<size_t>(tensor)] = operand.name;
  using Axis = ConvRequest::Axis;
  SmallVector<Axis> axes(3 - conv.axes.size());
  append_range(axes, conv.axes);
  auto list = [&](auto field) {
    return map_range(
        axes, [=](const Axis &axis) { return std::invoke(field, axis); });
  };
  return formatv("convolution({0}, stride = [{1}], pad = [{2}],\n{5}"
                 "pad_after = [{3}], dilation = [{4}])",
                 join(names, ", "), list(&Axis::stride), list(&Axis::pad),
                 list(&Axis::getPadAfter), list(&Axis::dilation), indent(28));
}

/// The calls that compute `problem`. Adds the files that they need.
static std::string formatBody(const ConvRequest &conv, const ConvTiling &tiling,
                              Bundle &files) {
  auto call = [&](Function function, const std::string &arguments) {
    files.add(function.file);
    return formatv("{0}({1})", function.name, arguments).str();
  };
  auto [computed, isMirrored] = findStandIn(conv);
  std::string problem = "problem";
  if (isMirrored)
    problem = call({"mirror", "mirrored"}, problem);
  if (conv.k == 0 ||
      is_contained(ArrayRef(conv.getShape(ConvRequest::Tensor::X)).drop_front(),
                   0))
    return call({"empty", "clear_result"}, problem);

  if (tiling.pointwise > 0 && conv.layout == ConvRequest::Layout::NCHW)
    problem = call({"planes", "in_planes"}, problem);
  if (tiling.cell > 0 && computed.pass != Pass::Dgrad)
    problem = call({"runs", "in_runs"}, problem);
  if (tiling.merged > 0)
    problem = call({"merged", "merge_phases"}, problem);
  if (tiling.halo > 0)
    problem += ", gap = " + itostr(ConvSizes(computed).getHaloGap());
  std::string body = call(findForm(tiling, computed.pass), problem);
  if (conv.pass == Pass::Wgrad && (isMirrored || tiling.halo > 0) &&
      isFloat(conv.dtype))
    body += ";\n  " + call({"repair", "repair_wgrad"}, "problem");
  return body;
}

static StringRef getPrecisionName(const ConvRequest &conv) {
  if (ConvSizes(conv).hasTf32())
    return "tf32";
  return conv.precision == Precision::Fast ? "fast" : "full";
}

Source tile::getConvSource(const ConvRequest &conv, const ConvTiling &tiling,
                           ParameterValues parameters) {
  ConvStandIn standIn = findStandIn(conv);
  Bundle files;
  std::string body = formatBody(conv, tiling, files);

  std::string head = "kernel " + conv.getKernelName() + "(";
  std::string text = formatv(
      "{0}{1}{2}) {{\n  let problem = {3};\n  {4};\n}\n", files.text, head,
      join(map_range(conv.getOperands(), formatArgument),
           ",\n" + std::string(head.size(), ' ')),
      formatProblem(standIn.isMirrored ? conv : standIn.request), body);

  parameters.insert({{"PASS", standIn.request.getPassName().str()},
                     {"RANK", utostr(conv.axes.size())},
                     {"NCHW", utostr(conv.layout == ConvRequest::Layout::NCHW)},
                     {"GROUPS", itostr(conv.groups)},
                     {"ACC", std::string(getName(conv.getAccumulatorType()))},
                     {"PRECISION", getPrecisionName(conv).str()}});
  std::erase_if(parameters, [&](const auto &parameter) {
    return text.find("\nparam " + parameter.first + " ") == std::string::npos;
  });
  return {text, "<" + conv.getKernelName() + ".tile>", parameters};
}
