// Compiles the rest of a source file for an instruction set, without a build flag of its own.
#pragma once

// These come first, so that their inline functions keep the baseline instruction set.
// GCC 12 warns about the deliberately undefined values inside its own intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "cpu/kernels/kernels.h"

#define DIVV3_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define DIVV3_BEGIN_TARGET(features) \
  DIVV3_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define DIVV3_END_TARGET DIVV3_PRAGMA(clang attribute pop)
#else
#define DIVV3_BEGIN_TARGET(features) \
  DIVV3_PRAGMA(GCC push_options) DIVV3_PRAGMA(GCC target(features))
#define DIVV3_END_TARGET DIVV3_PRAGMA(GCC pop_options)
#endif
