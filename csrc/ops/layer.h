// A layer is one function that serves every overload of every operator at a dispatch key.
#pragma once

#include "core/invocation.h"

namespace divv3 {

struct Overload {
  const Operator* op;
  Form form;
  bool takes_scalar;
};

inline bool writes(const Overload& overload) { return overload.form != Form::Functional; }

using LayerKernel = Results (*)(c10::DispatchKeySet, const Invocation&);
using OverloadFilter = bool (*)(const Overload&);

// A static one registers its kernel for good, for the overloads that `serves` picks, or for all.
struct C10_EXPORT Layer {
  Layer(std::initializer_list<c10::DispatchKey> keys, LayerKernel kernel,
        OverloadFilter serves = nullptr);
};

}  // namespace divv3
