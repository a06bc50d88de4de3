#pragma once

#include "proa/builder.h"
#include "proa/capabilities.h"
#include "proa/converter.h"
#include "proa/device.h"
#include "proa/dtype.h"
#include "proa/engine.h"
#include "proa/error.h"
#include "proa/kernel.h"
#include "proa/tensor.h"
#include "proa/tensor_file.h"
#include "proa/validation.h"
#include "proa/view.h"
