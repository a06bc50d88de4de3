// A program for Paddle Inference, which knows nothing of proa. It tags ragged batches of words on
// two threads. Each argument after the model's folder is one sentence, as ids with spaces between.

#include <functional>
#include <iostream>
#include <numeric>
#include <sstream>
#include <thread>

#include "paddle_inference_api.h"

namespace {

void Tag(paddle_infer::Predictor* predictor, const std::vector<std::string>& sentences,
         std::ostream* report) {
  std::vector<int64_t> words;
  std::vector<std::vector<size_t>> lod(1, std::vector<size_t>(1, 0));
  for (const std::string& sentence : sentences) {
    std::istringstream ids(sentence);
    for (int64_t id = 0; ids >> id;) words.push_back(id);
    lod[0].push_back(words.size());
  }

  auto input = predictor->GetInputHandle(predictor->GetInputNames()[0]);
  auto output = predictor->GetOutputHandle(predictor->GetOutputNames()[0]);
  input->Reshape({static_cast<int>(words.size()), 1});
  input->CopyFromCpu(words.data());
  input->SetLoD(lod);
  if (!predictor->Run() || output->type() != paddle_infer::DataType::INT64) return;

  const std::vector<int> shape = output->shape();
  std::vector<int64_t> tags(std::accumulate(shape.begin(), shape.end(), 1, std::multiplies<int>()));
  output->CopyToCpu(tags.data());
  const std::vector<size_t> offsets = output->lod()[0];
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    for (size_t row = offsets[i]; row < offsets[i + 1]; ++row) *report << tags[row] << ' ';
    *report << '\n';
  }
  predictor->ClearIntermediateTensor();
  predictor->TryShrinkMemory();
}

}  // namespace

int main(int argc, char** argv) {
  paddle_infer::Config config;
  config.SetModel(argv[1]);
  config.DisableGpu();
  config.EnableMKLDNN();
  config.SetMkldnnCacheCapacity(10);
  config.SetCpuMathLibraryNumThreads(10);
  config.SwitchUseFeedFetchOps(false);
  config.SwitchSpecifyInputNames(true);
  config.SwitchIrOptim(true);
  config.pass_builder()->DeletePass("fc_fuse_pass");
  config.EnableMemoryOptim();
  config.DisableGlogInfo();

  const std::shared_ptr<paddle_infer::Predictor> predictor = paddle_infer::CreatePredictor(config);
  const std::unique_ptr<paddle_infer::Predictor> clone = predictor->Clone();
  std::ostringstream first, second;
  std::thread other(Tag, clone.get(), std::vector<std::string>(argv + 4, argv + argc), &second);
  Tag(predictor.get(), std::vector<std::string>(argv + 2, argv + 4), &first);
  other.join();
  std::cout << first.str() << second.str();
}
