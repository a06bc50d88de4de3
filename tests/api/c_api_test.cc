#include "proa/c_api.h"

#include <gmock/gmock.h>

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "proa/builder.h"
#include "proa/limits.h"

namespace proa {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

/// y = x @ [[0, 1], [2, 3], [4, 5]] + [10, 20]
constexpr char kLinear[] = PROA_SOURCE_DIR "/tests/data/linear";

std::pair<ProaErrorKind, std::string> Taken(ProaError* error) {
  std::pair<ProaErrorKind, std::string> taken(proa_error_kind(error), proa_error_message(error));
  proa_error_free(error);
  return taken;
}

auto Succeeded() { return Pair(0, ""); }

std::vector<float> ValuesOf(const ProaResult* result) {
  const ProaView& view = *proa_result_outputs(result, nullptr);
  const std::span values(static_cast<const float*>(view.data), view.bytes / sizeof(float));
  return {values.begin(), values.end()};
}

class CApi : public testing::Test {
 protected:
  void SetUp() override { ASSERT_THAT(Taken(proa_load(kLinear, nullptr, &engine)), Succeeded()); }
  void TearDown() override {
    proa_engine_free(engine);
    proa_result_free(result);
  }

  ProaEngine* engine = nullptr;
  ProaResult* result = nullptr;
  const float rows[6] = {1, 1, 1, 1, 0, 0};
  const int64_t shape[2] = {2, 3};
  const ProaView x = {"x", PROA_FLOAT32, 2, shape, rows, sizeof(rows)};
};

TEST_F(CApi, DescribesTheModel) {
  size_t count = 0;
  const ProaInfo* input = proa_engine_inputs(engine, &count);
  ASSERT_EQ(count, 1);
  EXPECT_STREQ(input->name, "x");
  EXPECT_EQ(input->dtype, PROA_FLOAT32);
  EXPECT_THAT(std::vector(input->shape, input->shape + input->rank), ElementsAre(-1, 3));
  EXPECT_EQ(proa_engine_outputs(engine, &count)->shape[1], 2);
}

TEST_F(CApi, AResultOutlivesItsEngine) {
  ASSERT_THAT(Taken(proa_run(engine, &x, 1, &result)), Succeeded());
  proa_engine_free(std::exchange(engine, nullptr));
  EXPECT_THAT(ValuesOf(result), ElementsAre(16, 29, 10, 21));
}

TEST_F(CApi, ARunStopsWhenItsCallbackSaysSo) {
  // Products of a matrix with itself, which would take many seconds.
  constexpr int64_t kSide = 2048;
  Builder builder;
  Value y = builder.Input("x", DType::kFloat32, {kSide, kSide});
  for (int i = 0; i < 200; ++i) y = builder.MatMul(y, y);
  builder.Output("y", y);
  const std::vector<std::byte> saved = builder.Build().SaveToMemory();
  proa_engine_free(std::exchange(engine, nullptr));
  ASSERT_THAT(
      Taken(proa_load_from_memory(saved.data(), saved.size(), nullptr, 0, nullptr, &engine)),
      Succeeded());
  const std::vector<float> zeros(kSide * kSide);
  const int64_t square[] = {kSide, kSide};
  const ProaView input = {"x", PROA_FLOAT32, 2, square, zeros.data(), zeros.size() * sizeof(float)};

  int asked = 0;
  const ProaCancel second_time = {
      0, [](void* count) -> int32_t { return ++*static_cast<int*>(count) == 2 ? 1 : 0; }, &asked};
  EXPECT_THAT(Taken(proa_run_until(engine, &input, 1, &second_time, &result)),
              Pair(PROA_ERROR_CANCELLED, HasSubstr("on request")));
  EXPECT_EQ(asked, 2);
  const ProaCancel soon = {0.01};
  EXPECT_THAT(Taken(proa_run_until(engine, &input, 1, &soon, &result)),
              Pair(PROA_ERROR_CANCELLED, HasSubstr("timeout of 0.01 s")));
}

TEST_F(CApi, ALimitAppliesAtOnce) {
  const int64_t usual = Limits().at("tensor_bytes");
  ASSERT_THAT(Taken(proa_set_limit("tensor_bytes", 15)), Succeeded());
  EXPECT_THAT(Taken(proa_run(engine, &x, 1, &result)),
              Pair(PROA_ERROR_LIMIT, HasSubstr("16 bytes, and the limit 'tensor_bytes' is 15")));
  SetLimit("tensor_bytes", usual);
}

TEST_F(CApi, RunsManyRequests) {
  const int64_t one_row[] = {1, 3};
  ProaView inputs[] = {x, x};
  inputs[1].shape = one_row;
  ProaResult* results[2];
  ASSERT_THAT(Taken(proa_run_many(engine, inputs, 1, 2, results)), Succeeded());
  EXPECT_THAT(ValuesOf(results[0]), ElementsAre(16, 29, 10, 21));
  EXPECT_THAT(ValuesOf(results[1]), ElementsAre(16, 29));
  for (ProaResult* each : results) proa_result_free(each);

  inputs[1].rank = 1;
  EXPECT_THAT(Taken(proa_run_many(engine, inputs, 1, 2, results)),
              Pair(PROA_ERROR_INPUT, HasSubstr("request 1")));
  EXPECT_THAT(results, ElementsAre(nullptr, nullptr));
}

TEST_F(CApi, TakesARaggedInputOfAModelInMemory) {
  Builder b;
  b.Output("sums", b.SequencePool(b.Input("x", DType::kFloat32, {"rows"}, 1), "sum"));
  const std::vector<std::byte> saved = b.Build().SaveToMemory();
  proa_engine_free(engine);
  ASSERT_THAT(
      Taken(proa_load_from_memory(saved.data(), saved.size(), nullptr, 0, nullptr, &engine)),
      Succeeded());

  const int64_t length = 6, offsets[] = {0, 3, 3, 6};
  const ProaOffsets level = {offsets, 4};
  const ProaView ragged = {"x", PROA_FLOAT32, 1, &length, rows, sizeof(rows), 1, &level};
  ASSERT_THAT(Taken(proa_run(engine, &ragged, 1, &result)), Succeeded());
  EXPECT_THAT(ValuesOf(result), ElementsAre(3, 0, 1));
}

TEST_F(CApi, EachKindOfFailureIsToldApart) {
  proa_engine_free(engine);
  EXPECT_THAT(Taken(proa_load("absent", nullptr, &engine)),
              Pair(PROA_ERROR_MODEL, HasSubstr("absent")));
  EXPECT_EQ(engine, nullptr);
  const ProaOptions elsewhere = {.device = "tpu"}, limited = {.max_batch = 1};
  EXPECT_THAT(Taken(proa_load(kLinear, &elsewhere, &engine)),
              Pair(PROA_ERROR_UNSUPPORTED, HasSubstr("tpu")));
  ASSERT_THAT(Taken(proa_load(kLinear, &limited, &engine)), Succeeded());
  EXPECT_THAT(Taken(proa_run(engine, &x, 1, &result)), Pair(PROA_ERROR_LIMIT, HasSubstr("batch")));
}

TEST_F(CApi, ABadViewIsAnErrorThatNamesIt) {
  const auto expect = [&](const std::string& cause, void (*damage)(ProaView&)) {
    ProaView view = x;
    damage(view);
    EXPECT_THAT(Taken(proa_run(engine, &view, 1, &result)),
                Pair(PROA_ERROR_INPUT, HasSubstr(cause)));
  };
  expect("'x': the shape needs 24 bytes", [](ProaView& view) { view.bytes = 23; });
  expect("'x': 13 is not a dtype", [](ProaView& view) { view.dtype = 13; });
  expect("'x': the rank is 9", [](ProaView& view) { view.rank = 9; });
  expect("'x': the shape is NULL", [](ProaView& view) { view.shape = nullptr; });
  expect("'x': the data is NULL", [](ProaView& view) { view.data = nullptr; });
  expect("'x': the LoD is NULL", [](ProaView& view) { view.lod_level = 1; });
  expect("name is NULL", [](ProaView& view) { view.name = nullptr; });
  EXPECT_THAT(Taken(proa_run(nullptr, &x, 1, &result)), Pair(PROA_ERROR_INPUT, "engine is NULL"));
}

TEST(CApiTypes, AreTheLibrarysOwn) {
  const ProaDType types[] = {PROA_FLOAT32, PROA_FLOAT64, PROA_FLOAT16, PROA_BFLOAT16, PROA_INT8,
                             PROA_INT16,   PROA_INT32,   PROA_INT64,   PROA_UINT8,    PROA_UINT16,
                             PROA_UINT32,  PROA_UINT64,  PROA_BOOL};
  std::string names;
  for (const ProaDType type : types) names.append(NameOf(static_cast<DType>(type))).append(" ");
  EXPECT_EQ(names,
            "float32 float64 float16 bfloat16 int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
            "bool ");
}

}  // namespace
}  // namespace proa
