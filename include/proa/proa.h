#pragma once

#include "proa/capabilities.h"
#include "proa/dtype.h"
#include "proa/engine.h"
#include "proa/error.h"
#include "proa/tensor.h"
#include "proa/tensor_file.h"
