#pragma once

// For programs that name the header by its path in Paddle's own package.
#include "../../paddle_inference_api.h"
