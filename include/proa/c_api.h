/* proa for C, and for the languages that bind it: load, inspect, run, and free.

   A function that can fail returns NULL, or else an error that the caller frees. No state is kept
   per thread, so a goroutine or task may move between calls. Text is UTF-8. Every function named
   *_free accepts NULL. */
#ifndef PROA_C_API_H
#define PROA_C_API_H

#include <stddef.h>
#include <stdint.h>

#include "export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model compiled for all input shapes. Any number of threads may run it at once. */
typedef struct ProaEngine ProaEngine;
/* The outputs of one run. They stay valid after later runs, and after the engine is freed. */
typedef struct ProaResult ProaResult;
typedef struct ProaError ProaError;

typedef int32_t ProaErrorKind;
enum {
  PROA_ERROR_MODEL = 1,       /* The model is missing, damaged or inconsistent. */
  PROA_ERROR_UNSUPPORTED = 2, /* proa lacks an operator, attribute, precision or device. */
  PROA_ERROR_INPUT = 3,       /* A tensor or argument does not fit its use. */
  PROA_ERROR_LIMIT = 4,       /* A size or an amount of memory cannot be had. */
  PROA_ERROR_OTHER = 5,
  PROA_ERROR_CANCELLED = 6 /* A run was stopped as its ProaCancel asked. */
};

typedef int32_t ProaDType;
enum {
  PROA_FLOAT32 = 0,
  PROA_FLOAT64 = 1,
  PROA_FLOAT16 = 2,
  PROA_BFLOAT16 = 3,
  PROA_INT8 = 4,
  PROA_INT16 = 5,
  PROA_INT32 = 6,
  PROA_INT64 = 7,
  PROA_UINT8 = 8,
  PROA_UINT16 = 9,
  PROA_UINT32 = 10,
  PROA_UINT64 = 11,
  PROA_BOOL = 12
};

/* A field that is 0 or NULL takes its default. */
typedef struct ProaOptions {
  int32_t threads;       /* Per run. By default, proa_available_cores(). */
  const char* precision; /* By default, "fp32". */
  const char* device;    /* "cpu", which is the default, "cuda" or "cuda:N". */
  int64_t max_batch;     /* A run past either limit fails. By default there are none. */
  int64_t max_workspace; /* In bytes, besides the weights, inputs and outputs. */
} ProaOptions;

/* When a run should stop. A field that is 0 or NULL sets no condition. */
typedef struct ProaCancel {
  double timeout; /* In seconds. */
  /* Called with `context` on the run's own thread, every 50 ms. Any result but 0 stops it. */
  int32_t (*requested)(void* context);
  void* context;
} ProaCancel;

/* An input or output of a model. */
typedef struct ProaInfo {
  const char* name;
  ProaDType dtype;
  size_t rank;
  const int64_t* shape; /* -1 for a size that varies. */
  size_t lod_level;
} ProaInfo;

typedef struct ProaMetadata {
  const char* key;
  const char* value;
} ProaMetadata;

/* Where sequences start, and where the last one ends: {0, 3, 8} is two, of 3 and 5 rows. */
typedef struct ProaOffsets {
  const int64_t* data;
  size_t count;
} ProaOffsets;

/* A row-major tensor in the host's memory, which the view does not own. */
typedef struct ProaView {
  const char* name;
  ProaDType dtype;
  size_t rank;
  const int64_t* shape;
  const void* data;
  size_t bytes; /* The size of `data`. A run fails if the shape needs more. */
  size_t lod_level;
  const ProaOffsets* lod; /* For a ragged tensor, its levels from the outermost. */
} ProaView;

PROA_API const char* proa_version(void);
/* The physical cores that the process may use, given its affinity and its cgroup's quota. */
PROA_API int32_t proa_available_cores(void);
/* Bytes per element, or 0 if there is no such type. */
PROA_API size_t proa_dtype_size(ProaDType dtype);

/* Changes one of the process's limits, which docs/reliability.md lists. */
PROA_API ProaError* proa_set_limit(const char* name, int64_t value);

/* Loads a model from its folder or any one of its files. `options` may be NULL. */
PROA_API ProaError* proa_load(const char* path, const ProaOptions* options, ProaEngine** engine);
/* Loads from memory, which is not needed afterwards. `params` has a Paddle model's weights. */
PROA_API ProaError* proa_load_from_memory(const void* model, size_t model_bytes, const void* params,
                                          size_t params_bytes, const ProaOptions* options,
                                          ProaEngine** engine);
PROA_API void proa_engine_free(ProaEngine* engine);

/* Each returns `*count` items, which live as long as the engine. */
PROA_API const ProaInfo* proa_engine_inputs(const ProaEngine* engine, size_t* count);
PROA_API const ProaInfo* proa_engine_outputs(const ProaEngine* engine, size_t* count);
PROA_API const ProaMetadata* proa_engine_metadata(const ProaEngine* engine, size_t* count);

/* Reads the inputs in place, in any order. They are not needed afterwards. */
PROA_API ProaError* proa_run(const ProaEngine* engine, const ProaView* inputs, size_t input_count,
                             ProaResult** result);
/* The same, but it can be stopped. */
PROA_API ProaError* proa_run_until(const ProaEngine* engine, const ProaView* inputs,
                                   size_t input_count, const ProaCancel* cancel,
                                   ProaResult** result);
/* Runs requests of any shapes, and shares them out among the threads. `inputs` has `input_count`
   views for each request in turn, and `results` gets one for each. If any fails, all are NULL. */
PROA_API ProaError* proa_run_many(const ProaEngine* engine, const ProaView* inputs,
                                  size_t input_count, size_t request_count, ProaResult** results);
/* Returns `*count` views in the model's order, which live as long as the result. */
PROA_API const ProaView* proa_result_outputs(const ProaResult* result, size_t* count);
PROA_API void proa_result_free(ProaResult* result);

/* For NULL, which is success, these give 0 and "". The message lives as long as the error. */
PROA_API ProaErrorKind proa_error_kind(const ProaError* error);
PROA_API const char* proa_error_message(const ProaError* error);
PROA_API void proa_error_free(ProaError* error);

#ifdef __cplusplus
}
#endif

#endif
