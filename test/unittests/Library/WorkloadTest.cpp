//===- WorkloadTest.cpp - Tests of reading workload lists -----------------===//

#include "Workload.h"

#include "gtest/gtest.h"

using namespace tile;

/// The rows, or the error.
static std::string read(const std::string &contents) {
  auto workloads = readWorkloads(contents, "w");
  if (!workloads)
    return workloads.error().message;
  std::string text;
  for (const Workload &row : *workloads)
    text += row.suite + "/" + row.name + " " +
            (row.request ? row.request->str() : "no " + row.operation) + " " +
            formatParameters(row.parameters) + ";";
  return text;
}

static std::string toUtf16(std::string_view ascii) {
  std::string wide = "\xFF\xFE";
  for (char c : ascii)
    wide += {c, '\0'};
  return wide;
}

TEST(Workloads, ReadsWhatSpreadsheetsSave) {
  for (const std::string &contents : std::vector<std::string>{
           "suite,name,dtype,shape\ngemm,x,f16,m=1 n=2 k=3 BM=64",
           "\xEF\xBB\xBFSuite;NAME;Dtype;Shape\r\n;;;\r\n"
           "GEMM;x;F16;M=1 N=2 K=3 bm=64;\r\n\r\n",
           "sep=,\rMy shapes,,,\r\rshape,note,dtype,name,suite\r# none\r"
           "\"m=1\nn=2\xC2\xA0k=3 BM=64\",\"a, \"\"b\"\"\", \"f16\" , x "
           ",gemm\r",
           toUtf16("suite\tname\tdtype\tshape\r\n"
                   "gemm\tx\tf16\tm=1 n=2 k=3 BM=64\r\n")})
    EXPECT_EQ(read(contents), "gemm/x gemm m=1 n=2 k=3 layout=nt dtype=f16 "
                              "acc=f32 out=f16 BM=64;");
}

TEST(Workloads, KeepsRowsOfOtherOperations) {
  EXPECT_EQ(read("suite,name,dtype,shape\nfft-tail,x,f16,n=1\n"
                 "rowwise,sort,f16,rows=1 cols=2"),
            "fft-tail/x no fft ;rowwise/sort no sort ;");
}

TEST(Workloads, RunsEveryPassOfAConvolutionThatNamesNone) {
  auto rows = readWorkloads("suite,name,dtype,shape\n"
                            "mine,x,f16,n=1 c=3 k=4 in=5 filter=3\n"
                            "mine,y,f16,n=1 c=3 k=4 in=5 filter=3 PASS=Wgrad",
                            "w");
  ASSERT_TRUE(rows);
  std::string labels;
  for (const Workload &row : *rows)
    labels += row.getLabel() + " ";
  EXPECT_EQ(labels, "mine/x/fprop mine/x/dgrad mine/x/wgrad mine/y/wgrad ");
}

TEST(Workloads, LocatesErrors) {
  EXPECT_EQ(read("suite,name,shape\n"),
            "w: error: no row names the columns suite, name, dtype, shape");
  for (auto [row, message] :
       {std::pair("gemm,x,f16", "the row has no shape"),
        {"gemm,x,f16,m=1,n=1", "the row has 5 cells, but the header 4"},
        {"gemm,\"x,f16,m=1", "a quote is not closed"},
        {"gemm,x,f16,m=1 n=1", "key 'k' is missing"},
        {"gemm,x,f16,m=1 n=1 k=?",
         "a workload's sizes must be numbers above zero"}})
    EXPECT_EQ(read(std::string("suite,name,dtype,shape\n\n") + row),
              std::string("w:3: error: ") + message);
}
