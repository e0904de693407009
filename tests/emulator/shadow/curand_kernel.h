#pragma once

// The real cuRAND, compiled for the host. One of its generators declares built-in variables of
// its own there.
#define QUALIFIERS static inline
#define blockDim curand_block_dim
#define threadIdx curand_thread_idx
#include_next <curand_kernel.h>
#undef blockDim
#undef threadIdx
