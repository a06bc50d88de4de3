/* The C interface through which a shared library adds kernels and operators. A library needs only
   this header: it does not link against proa, and no C++ crosses its edge. */
#ifndef PROA_PLUGIN_H
#define PROA_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It rises with each change to the structures below. */
#define PROA_PLUGIN_VERSION 1
#define PROA_PLUGIN_MAX_RANK 8

/* A row-major tensor. `dtype` is NumPy's name for it, such as "float32". */
typedef struct ProaTensor {
  void* data;
  const char* dtype;
  size_t rank;
  const int64_t* shape;
} ProaTensor;

/* A tensor's type at load. Each size is text: a number, a name, or a formula such as "2*batch". */
typedef struct ProaType {
  const char* dtype;
  size_t rank;
  const char* shape[PROA_PLUGIN_MAX_RANK];
} ProaType;

typedef struct ProaAttributes {
  /* Item `index` of a numeric attribute, or the one of a text attribute, or else `fallback`. */
  double (*number)(const struct ProaAttributes* self, const char* name, size_t index,
                   double fallback);
  const char* (*text)(const struct ProaAttributes* self, const char* name, const char* fallback);
  const void* host;
} ProaAttributes;

typedef struct ProaCall {
  const ProaTensor* inputs;
  size_t input_count;
  const ProaTensor* outputs;
  size_t output_count;
  const ProaAttributes* attributes;
  /* Runs tasks [0, count) on the engine's threads. */
  void (*parallel_for)(const struct ProaCall* self, int64_t count,
                       void (*task)(void* state, int64_t index), void* state);
  const void* host;
  /* For a kernel of the device "cuda": the cudaStream_t that its work goes to. */
  void* stream;
} ProaCall;

/* Functions that return text return NULL for success, or else a message. All text that a library
   gives must stay valid until proa next calls it on that thread. */
typedef struct ProaKernel {
  const char* op;
  const char* name;
  const char* device;
  const char* precision;
  const char* layout;
  const char* (*run)(const ProaCall* call);
  /* Whether the kernel takes on a node. NULL takes them all. */
  int (*covers)(const ProaType* inputs, size_t input_count, const ProaAttributes* attributes);
  /* NULL for an operator that is already there. Otherwise this defines `op`, by filling in the
     types of its `output_count` results. */
  const char* (*infer)(const ProaType* inputs, size_t input_count, const ProaAttributes* attributes,
                       ProaType* outputs);
  size_t output_count;
} ProaKernel;

typedef struct ProaPlugin {
  uint32_t version; /* PROA_PLUGIN_VERSION */
  size_t kernel_count;
  const ProaKernel* kernels;
} ProaPlugin;

/* The one function that a library exports. */
__attribute__((visibility("default"))) const ProaPlugin* proa_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
