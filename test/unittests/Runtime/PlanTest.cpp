//===- PlanTest.cpp - The JSON form of launch plans -----------------------===//

#include "tile/Runtime/Plan.h"

#include "../Expect.h"

using namespace tile;

/// Every kind of step, as version 1 writes it. Later runtimes must read this.
static constexpr std::string_view kPlan = R"({
  "format": "tile-plan",
  "version": 1,
  "arch": "sm_90",
  "entries": [
    {
      "name": "f",
      "location": "f.mlir:1:1",
      "arguments": [
        {"type": "f16", "buffer": true, "sizes": [null], "strides": [1], "row_major": true, "written": true, "may_alias": false}
      ],
      "variants": [
        {
          "name": "f_0",
          "facts": [
            {"argument": 0, "subject": "size", "axis": 0, "relation": "at_most", "operand": 9}
          ],
          "constants": [
            {"slot": 3, "value": -9223372036854775808}
          ],
          "slots": 5,
          "tensor_maps": 1,
          "steps": [
            {"step": "compute", "op": "convert", "type": "i64", "to": "f32", "result": 4, "operands": [1]},
            {"step": "check", "condition": 1, "message": "a \"b\"\u0001", "values": [1], "location": "f.mlir:2:3"},
            {
              "step": "if",
              "condition": 1,
              "then": [
                {"step": "allocate", "result": 4, "element_bytes": 2, "sizes": [1]},
                {"step": "release", "address": 4}
              ],
              "else": []
            },
            {
              "step": "loop",
              "test": [
                {"step": "tensor_map", "result": 0, "address": 0, "element_bytes": 2, "sizes": [1], "strides": [], "box": [64], "swizzle_bytes": 128, "written": false}
              ],
              "condition": 4,
              "body": [
                {
                  "step": "launch",
                  "kernel": "k",
                  "blocks": 1,
                  "threads": 128,
                  "shared_bytes": 1024,
                  "cluster_size": 2,
                  "persistent": true,
                  "starts_early": false,
                  "parameters": [
                    {"source": 0, "bytes": 128}
                  ]
                }
              ],
              "carries_buffers": false
            }
          ]
        }
      ]
    }
  ],
  "ptx": "a\n\tb"
}
)";

static Result<Plan> parseEdited(std::string_view from, std::string_view to) {
  std::string text(kPlan);
  return Plan::parse(text.replace(text.find(from), from.size(), to));
}

TEST(Plan, WritesWhatItReads) {
  Plan plan = take(Plan::parse(kPlan));
  EXPECT_EQ(plan.ptx, "a\n\tb");
  EXPECT_EQ(plan.entries[0].arguments[0].str(), "memref<?xf16>");
  EXPECT_EQ(plan.toJson(), kPlan);
}

TEST(Plan, NeedsVersion2OnlyForWhatVersion1Lacks) {
  constexpr const char *tiled = R"("sizes": [1], "strides": [], "box": [64])";
  auto parseWindow = [&](const std::string &lower) {
    return parseEdited(tiled,
                       R"("sizes": [1, 1, 1], "strides": [2, 2], "box": [],
        "im2col": {"upper": [3], "channels_per_pixel": 64, "pixels_per_column": 128,
        "lower": )" + lower +
                           "}");
  };
  std::string json = take(parseWindow("[4]")).toJson();
  EXPECT_NE(json.find(R"("version": 2)"), json.npos);
  EXPECT_NE(json.find(R"("pixels_per_column": 128)"), json.npos);
  EXPECT_EQ(take(Plan::parse(json)).toJson(), json);
  EXPECT_TRUE(failsWith(parseWindow("[5]"), "out of range"));
  EXPECT_TRUE(failsWith(parseWindow("[4, 4]"), "out of range"));

  json = take(parseEdited("\"box\"", R"("traversal_strides": [1], "box")"))
             .toJson();
  EXPECT_NE(json.find(R"("version": 2)"), json.npos);
}

TEST(Plan, ReadsWhatOtherWritersEscape) {
  EXPECT_EQ(take(parseEdited("a\\n", R"(\u00e9\ud83d\ude00\/)")).ptx,
            "\xc3\xa9\xf0\x9f\x98\x80/\tb");
}

TEST(Plan, SaysWhatIsWrongAndWhere) {
  EXPECT_TRUE(
      failsWith(parseEdited("\"version\": 1", "\"version\": 5"),
                "has version 5, and this runtime reads versions 1 to 4"));
  EXPECT_TRUE(failsWith(Plan::parse("[]"), "not a launch plan"));
  EXPECT_TRUE(failsWith(parseEdited("1,", "1.5,"), "3:15: expected '}'"));
  EXPECT_TRUE(failsWith(parseEdited("convert", "root"),
                        "variants[0].steps[0].op has the unknown value"));
  EXPECT_TRUE(failsWith(parseEdited("\"slots\"", "\"s\""), "lacks \"slots\""));
  EXPECT_TRUE(failsWith(parseEdited("\"slots\": 5", "\"slots\": -5"),
                        "slots is out of range"));
  EXPECT_TRUE(failsWith(Plan::parse(std::string(100'000, '[')), "nesting"));
  for (size_t length = 0; length + 1 < kPlan.size(); ++length)
    EXPECT_FALSE(Plan::parse(kPlan.substr(0, length))) << length;
}

TEST(Plan, RefusesWhatWouldRunOutOfBounds) {
  for (auto [from, to] :
       std::initializer_list<std::pair<const char *, const char *>>{
           {"\"slots\": 5", "\"slots\": 4"},
           {"\"slot\": 3", "\"slot\": 5"},
           {"\"tensor_maps\": 1", "\"tensor_maps\": 0"},
           {"\"argument\": 0", "\"argument\": 1"},
           {"\"axis\": 0", "\"axis\": 1"},
           {"\"strides\": [1]", "\"strides\": []"},
           {"\"box\": [64]", "\"box\": []"},
           {"\"bytes\": 128", "\"bytes\": 16"},
           {"\"cluster_size\": 2", "\"cluster_size\": 0"}})
    EXPECT_TRUE(failsWith(parseEdited(from, to), "the plan of 'f' has")) << to;
}
