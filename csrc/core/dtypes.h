#pragma once

// The dtypes of the operators, by their names in c10::ScalarType.
#define DIVV3_INTEGER_DTYPES(_) \
  _(Char) _(Short) _(Int) _(Long) _(Byte) _(UInt16) _(UInt32) _(UInt64)
#define DIVV3_FLOAT_DTYPES(_) _(Half) _(BFloat16) _(Float) _(Double)
#define DIVV3_COMPLEX_DTYPES(_) _(ComplexFloat) _(ComplexDouble)
#define DIVV3_DTYPES(_) DIVV3_INTEGER_DTYPES(_) DIVV3_FLOAT_DTYPES(_) DIVV3_COMPLEX_DTYPES(_)

namespace divv3::kernels {

// The same dtypes for code that does not see PyTorch.
#define DIVV3_ENUMERATOR(name) name,
enum class Element { DIVV3_DTYPES(DIVV3_ENUMERATOR) };
#undef DIVV3_ENUMERATOR

}  // namespace divv3::kernels
