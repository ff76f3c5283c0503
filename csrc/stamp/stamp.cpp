// Part of each library: what it was built for, and a check of the flags that it was built with.
#include <torch/version.h>

// _loading/library.py finds this text in the file. It cannot ask the library, since one for
// another torch may crash as it loads. It is exported so that no linker drops it.
extern "C" [[gnu::visibility("default")]] const char torch_divv3_stamp[] =
    "torch_divv3 is built for torch " TORCH_VERSION;

// setup.py undoes the flags that it can see, but a compiler's wrapper may add its own.
#if __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ == 2 || \
    (defined(__GCC_IEC_559_COMPLEX) && __GCC_IEC_559_COMPLEX == 0)
#error "The compiler adds a flag such as -ffast-math, which gives wrong results. Change CXX."
#endif
