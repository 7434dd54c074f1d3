//===- ConvRequestTest.cpp - The keys of a convolution --------------------===//

#include "../Expect.h"
#include "tile/Library/Conv.h"
#include "tile/Runtime/Array.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace llvm;
using namespace tile;

static Result<ConvRequest> parse(StringRef text) {
  auto words = split(text, ' ');
  return ConvRequest::parse(
      std::vector<std::string>(words.begin(), words.end()));
}

TEST(ConvRequest, HasDefaults) {
  ConvRequest request;
  request.n = 2;
  request.c = 3;
  request.k = 4;
  request.axes = {{.input = 9, .filter = 3}, {.input = 8, .filter = 2}};
  EXPECT_EQ(request.str(),
            "conv pass=fprop n=2 c=3 k=4 in=9x8 filter=3x2 stride=1x1 pad=0x0 "
            "pad_after=0x0 dilation=1x1 groups=1 layout=nhwc dtype=f16 "
            "dtype_b=f16 acc=f32 out=f16");
  EXPECT_EQ(request.getOperands().back().shape,
            (std::vector<int64_t>{2, 7, 7, 4}));
}

TEST(ConvRequest, OrdersArgumentsByPassAndAxesByLayout) {
  ConvRequest request = take(parse("pass=wgrad n=2 c=6 k=4 groups=2 in=9x8 "
                                   "filter=3x2 stride=2x1 pad=1 pad_after=0x2 "
                                   "layout=nchw out=f32"));
  EXPECT_EQ(request.getKernelName(), "conv_wgrad");
  std::string summary;
  for (const Operand &operand : request.getOperands())
    summary += operand.name + ":" + formatShape(operand.shape) + " ";
  EXPECT_EQ(summary, "x:2x6x9x8 dy:2x4x4x10 dw:4x3x3x2 ");
  EXPECT_EQ(take(parse(StringRef(request.str()).drop_front(5))).str(),
            request.str());
}

TEST(ConvRequest, ErrorsNameTheKey) {
  for (auto [text, message] : {
           std::pair("in=8 filter=3 stride=0",
                     "key 'stride' takes numbers from 1"),
           {"in=8 filter=3 stride=-2", "key 'stride' takes numbers from 1"},
           {"in=8 filter=3 stride=?", "key 'stride' takes numbers from 1"},
           {"in=8 filter=3 dilation=0", "key 'dilation' takes numbers from 1"},
           {"in=8 filter=3 pad=-1", "key 'pad' takes numbers from 0"},
           {"in=8 filter=0", "key 'filter' takes numbers from 1"},
           {"in=4 filter=3 dilation=3 pad=1",
            "key 'filter': 3 taps at dilation 3 span 7 pixels, but the padded "
            "input has 6"},
           {"in=8 filter=3 groups=4", "key 'groups': 4 does not divide c=6"},
           {"in=8 filter=3 groups=3", "key 'groups': 3 does not divide k=4"},
           {"in=8 filter=3 groups=0", "key 'groups' takes a positive number"},
           {"in=8 filter=3 groups=4000000000",
            "key 'groups' takes a positive number up to"},
           {"in=8x8 filter=3x3 stride=2000000000",
            "key 'stride' has a product above"},
           {"in=8x8 filter=3", "key 'filter' has 1 axes, but 'in' has 2"},
           {"in=8x8 filter=3x3 pad=1x1x1", "key 'pad' has 3 axes"},
           {"in=2x2x2x2 filter=1x1x1x1", "key 'in' takes 1, 2 or 3 axes"},
           {"in=8xx8 filter=3x3", "key 'in' takes 64-bit integers"},
           {"in=99999999999999999999 filter=3",
            "key 'in' takes 64-bit integers"},
           {"in=2000000000x2000000000 filter=1x1",
            "keys 'n', 'in' and 'c' make x larger"},
           {"filter=3", "key 'in' is missing"},
           {"in=8 filter=3 x_strides=6x1", "key 'x_strides' has 2 axes"},
           {"in=8 filter=3 w_strides=6x0x1", "key 'w_strides' takes positive"},
           {"in=8 filter=3 y_strides=24x2x1",
            "key 'y_strides' interleaves or overlaps"},
           {"in=8 filter=3 dtype_b=i8",
            "key 'dtype_b': i8 cannot be multiplied"},
           {"in=8 filter=3 dtype=bf16 acc=f16",
            "key 'acc': f16 cannot accumulate"},
       }) {
    Result<ConvRequest> request = parse(std::string("n=2 c=6 k=4 ") + text);
    ASSERT_FALSE(request) << text;
    EXPECT_TRUE(StringRef(request.error().message).starts_with(message))
        << request.error().message;
  }
}

TEST(ConvRequest, EveryFieldChangesThePlanKey) {
  std::set<std::string> keys;
  auto isNew = [&](StringRef change, StringRef arch = "sm_90",
                   const ParameterValues &fixed = {}) {
    std::map<std::string, std::string> fields = {
        {"n", "2"}, {"c", "8"}, {"k", "8"}, {"in", "9x9"}, {"filter", "3x3"}};
    if (!change.empty())
      fields[change.split('=').first.str()] = change.split('=').second;
    std::vector<std::string> words;
    words.reserve(fields.size());
    for (const auto &[key, value] : fields)
      words.push_back(formatv("{0}={1}", key, value));
    ConvRequest request = take(ConvRequest::parse(words));
    return keys
        .insert(take(request.describe(take(Machine::get(arch)), fixed)).planKey)
        .second;
  };
  for (StringRef change : {"",
                           "pass=dgrad",
                           "pass=wgrad",
                           "n=3",
                           "c=16",
                           "k=16",
                           "in=9x10",
                           "filter=3x2",
                           "stride=2x1",
                           "stride=1x2",
                           "pad=1",
                           "pad_after=1",
                           "dilation=2",
                           "groups=2",
                           "layout=nchw",
                           "dtype=bf16",
                           "dtype=f32",
                           "dtype=tf32",
                           "dtype_b=bf16",
                           "acc=f16",
                           "out=f32",
                           "x_strides=1000x100x8x1",
                           "w_strides=1000x100x8x1",
                           "y_strides=1000x100x8x1"})
    EXPECT_TRUE(isNew(change)) << change.str();
  EXPECT_TRUE(isNew("", "sm_80"));
  EXPECT_TRUE(isNew("", "sm_90", {{"STAGES", "1"}}));
  EXPECT_FALSE(isNew(""));
}
