/* A plugin that adds one operator: ScaledSum(a, b) = a + scale * b, for float32 tensors of one
   shape.

     cc -shared -fPIC -I include examples/plugin/scaled_sum.c -o libscaled_sum.so */

#include <proa/plugin.h>
#include <string.h>

static const char* infer(const ProaType* inputs, size_t input_count,
                         const ProaAttributes* attributes, ProaType* outputs) {
  (void)attributes;
  if (input_count != 2 || strcmp(inputs[0].dtype, "float32") != 0 ||
      strcmp(inputs[1].dtype, "float32") != 0) {
    return "it takes two float32 tensors";
  }
  outputs[0] = inputs[0];
  return NULL;
}

static int64_t size_of(const ProaTensor* tensor) {
  int64_t size = 1;
  for (size_t axis = 0; axis < tensor->rank; ++axis) size *= tensor->shape[axis];
  return size;
}

enum { kTaskSize = 1 << 14 };

static void add_part(void* state, int64_t task) {
  const ProaCall* call = state;
  const float scale = (float)call->attributes->number(call->attributes, "scale", 0, 1);
  const float* a = call->inputs[0].data;
  const float* b = call->inputs[1].data;
  float* sum = call->outputs[0].data;
  const int64_t size = size_of(&call->outputs[0]);
  for (int64_t i = task * kTaskSize; i < (task + 1) * kTaskSize && i < size; ++i)
    sum[i] = a[i] + scale * b[i];
}

static const char* run(const ProaCall* call) {
  const int64_t size = size_of(&call->inputs[0]);
  if (size_of(&call->inputs[1]) != size) return "the two tensors differ in size";
  call->parallel_for(call, (size + kTaskSize - 1) / kTaskSize, add_part, (void*)call);
  return NULL;
}

const ProaPlugin* proa_plugin(void) {
  static const ProaKernel kernel = {
      .op = "ScaledSum", .run = run, .infer = infer, .output_count = 1};
  static const ProaPlugin plugin = {PROA_PLUGIN_VERSION, 1, &kernel};
  return &plugin;
}
