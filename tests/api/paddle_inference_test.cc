#include "proa/compat/paddle_inference_api.h"

#include <gmock/gmock.h>

namespace paddle_infer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// y = x @ [[0, 1], [2, 3], [4, 5]] + [10, 20]
const std::string kFolder = PROA_SOURCE_DIR "/tests/data/linear";
const std::string kProgram = kFolder + "/inference.json";
const std::string kWeights = kFolder + "/inference.pdiparams";

std::vector<float> Answer(Predictor& predictor) {
  predictor.Run();
  const auto y = predictor.GetOutputHandle(predictor.GetOutputNames()[0]);
  PlaceType place = PlaceType::kUNK;
  int size = 0;
  const float* first = y->data<float>(&place, &size);
  return {first, first + size};
}

auto ThrowsAbout(const std::string& cause) {
  return testing::ThrowsMessage<std::exception>(HasSubstr(cause));
}

TEST(PaddleInference, TakesAModelInEachWay) {
  Config in_memory;
  const std::string program = detail::Contents(kProgram), weights = detail::Contents(kWeights);
  in_memory.SetModelBuffer(program.data(), program.size(), weights.data(), weights.size());
  for (const Config& config :
       {Config(kFolder), Config(kFolder, "inference"), Config(kProgram, kWeights), in_memory}) {
    const auto predictor = CreatePredictor(config);
    const auto x = predictor->GetInputHandle("x");
    x->Reshape({1, 3});
    std::fill_n(x->mutable_data<float>(PlaceType::kCPU), 3, 1.0F);
    EXPECT_THAT(Answer(*predictor), ElementsAre(16, 29));
  }
}

TEST(PaddleInference, CopiedDataIsKeptAndSharedDataIsReadInPlace) {
  services::PredictorPool pool(Config(kFolder), 2);
  float row[] = {1, 1, 1};
  const auto copied = pool.Retrieve(0)->GetInputHandle("x");
  copied->Reshape({1, 3});
  copied->CopyFromCpu(row);
  pool.Retrieve(1)->GetInputHandle("x")->ShareExternalData(row, {1, 3}, PlaceType::kCPU);
  row[1] = row[2] = 0;
  EXPECT_THAT(Answer(*pool.Retrieve(0)), ElementsAre(16, 29));
  EXPECT_THAT(Answer(*pool.Retrieve(1)), ElementsAre(10, 21));
}

TEST(PaddleInference, ThreadsAreLimitedToTheCores) {
  Config config;
  config.SetCpuMathLibraryNumThreads(1000);
  EXPECT_EQ(config.cpu_math_library_num_threads(), proa_available_cores());
}

TEST(PaddleInference, MistakesAreNamed) {
  EXPECT_THAT([] { CreatePredictor(Config()); }, ThrowsAbout("SetModel"));
  EXPECT_THAT([] { CreatePredictor(Config(kProgram, "absent")); }, ThrowsAbout("absent"));
  Config config(kFolder);
  const auto predictor = CreatePredictor(config);
  config.EnableUseGpu(100, 99);
  EXPECT_THAT([&] { CreatePredictor(config); }, ThrowsAbout("cuda:99"));
  EXPECT_THAT([&] { predictor->GetInputHandle("image"); }, ThrowsAbout("no input 'image'"));
  EXPECT_THAT([&] { predictor->Run(); }, ThrowsAbout("'x' holds no data"));

  const auto x = predictor->GetInputHandle("x");
  const float row[] = {1, 1, 1};
  int64_t integers[3];
  x->Reshape({-1, 3});
  EXPECT_THAT([&] { x->CopyFromCpu(row); }, ThrowsAbout("'x' has the size -1"));
  x->Reshape({1, 3});
  x->CopyFromCpu(row);
  EXPECT_THAT([&] { x->CopyToCpu(integers); }, ThrowsAbout("another element type"));
  x->Reshape({2, 3});
  EXPECT_THAT([&] { predictor->Run(); }, ThrowsAbout("'x' holds no data of its shape"));
}

}  // namespace
}  // namespace paddle_infer
