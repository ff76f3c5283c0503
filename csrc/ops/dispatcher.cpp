// Between Invocations and the dispatcher's typed signatures. Operators that share a signature share
// its code, so a new operator costs the compiler nothing.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <array>

#include "ops/layer.h"
#include "rules/rules.h"

namespace divv3 {
namespace {

using at::Scalar;
using at::Tensor;
using c10::DispatchKeySet;

Results as_results(Tensor&) { return {}; }
Results as_results(Tensor&& result) {
  Results results;
  results.push_back(std::move(result));
  return results;
}
Results as_results(std::tuple<Tensor, Tensor>&& pair) {
  return {std::move(std::get<0>(pair)), std::move(std::get<1>(pair))};
}

template <class Type>
const Type& argument_of(const Operand& operand) {
  if constexpr (std::is_same_v<Type, Tensor>) {
    return *operand.tensor();
  } else {
    return *operand.scalar();
  }
}

// A signature has a Kernel that turns its arguments into an Invocation, and `apply`, which passes
// an Invocation's arguments to `target`. `Modes` is int64_t or nothing.
struct KernelBase {
  KernelBase(const Operator* op, LayerKernel layer) : op(op), layer(layer) {}
  const Operator* op;
  LayerKernel layer;
};

template <class Result, class Left, class Right, class... Modes>
struct FunctionalSignature {
  using Type = Result(const Left&, const Right&, Modes...);
  struct Kernel : KernelBase {
    using KernelBase::KernelBase;
    Result operator()(DispatchKeySet keys, const Left& self, const Right& other, Modes... mode) {
      Results results = layer(keys, {*op, self, other, mode...});
      if constexpr (std::is_same_v<Result, Tensor>) {
        return std::move(results[0]);
      } else {
        return {std::move(results[0]), std::move(results[1])};
      }
    }
  };
  template <class Target>
  static Result apply(const Invocation& given, Target target) {
    return target(argument_of<Left>(given.self), argument_of<Right>(given.other),
                  Modes{given.mode}...);
  }
};

template <class Left, class Right, class... Modes>
struct OutSignature {
  using Type = Tensor&(const Left&, const Right&, Modes..., Tensor&);
  struct Kernel : KernelBase {
    using KernelBase::KernelBase;
    Tensor& operator()(DispatchKeySet keys, const Left& self, const Right& other, Modes... mode,
                       Tensor& out) {
      layer(keys, {*op, self, other, (int64_t{0} + ... + mode), Form::Out, &out});
      return out;
    }
  };
  template <class Target>
  static Tensor& apply(const Invocation& given, Target target) {
    return target(argument_of<Left>(given.self), argument_of<Right>(given.other),
                  Modes{given.mode}..., const_cast<Tensor&>(*given.destination));
  }
};

template <class Right>
struct InPlaceSignature {
  using Type = Tensor&(Tensor&, const Right&, int64_t);
  struct Kernel : KernelBase {
    using KernelBase::KernelBase;
    Tensor& operator()(DispatchKeySet keys, Tensor& self, const Right& other, int64_t mode) {
      layer(keys, {*op, self, other, mode, Form::InPlace, &self});
      return self;
    }
  };
  template <class Target>
  static Tensor& apply(const Invocation& given, Target target) {
    return target(const_cast<Tensor&>(*given.destination), argument_of<Right>(given.other),
                  given.mode);
  }
};

class Binding {
 public:
  Binding(Overload overload, c10::OperatorName name) : overload(overload), name(std::move(name)) {}
  virtual ~Binding() = default;
  virtual Results call(const Invocation&) const = 0;
  virtual Results redispatch(DispatchKeySet, const Invocation&) const = 0;
  virtual torch::CppFunction kernel_for(LayerKernel) const = 0;

  const Overload overload;
  const c10::OperatorName name;
};

template <class Signature>
class TypedBinding final : public Binding {
 public:
  TypedBinding(Overload overload, const c10::OperatorHandle& handle)
      : Binding(overload, handle.operator_name()),
        handle_(handle.typed<typename Signature::Type>()) {}

  Results call(const Invocation& given) const override {
    return as_results(Signature::apply(given, [this](auto&&... arguments) -> decltype(auto) {
      return handle_.call(arguments...);
    }));
  }
  Results redispatch(DispatchKeySet keys, const Invocation& given) const override {
    return as_results(Signature::apply(given, [&](auto&&... arguments) -> decltype(auto) {
      return handle_.redispatch(keys, arguments...);
    }));
  }
  torch::CppFunction kernel_for(LayerKernel layer) const override {
    return torch::CppFunction(typename Signature::Kernel(overload.op, layer));
  }

 private:
  c10::TypedOperatorHandle<typename Signature::Type> handle_;
};

template <class Left, class Right>
Binding* bind_operands(Overload overload, const c10::OperatorHandle& handle) {
  const bool has_mode = handle.schema().argumentIndexWithName("mode").has_value();
  const auto bind = [&](auto signature) -> Binding* {
    return new TypedBinding<decltype(signature)>(overload, handle);
  };
  // The dispatcher refuses a signature that differs from the schema.
  switch (overload.form) {
    case Form::Functional:
      if (handle.schema().returns().size() == 2)
        return bind(FunctionalSignature<std::tuple<Tensor, Tensor>, Left, Right>{});
      return has_mode ? bind(FunctionalSignature<Tensor, Left, Right, int64_t>{})
                      : bind(FunctionalSignature<Tensor, Left, Right>{});
    case Form::Out:
      return has_mode ? bind(OutSignature<Left, Right, int64_t>{})
                      : bind(OutSignature<Left, Right>{});
    case Form::InPlace: return bind(InPlaceSignature<Right>{});
  }
  __builtin_unreachable();
}

std::string namespace_of(std::string_view name) {
  return std::string(name.substr(0, name.find(':')));
}

// Defines every schema. It is never destroyed, since other threads may outlive static objects.
class Registry {
 public:
  C10_ALWAYS_INLINE static Registry& get() {
    static Registry* const registry = new Registry;
    return *registry;
  }

  C10_ALWAYS_INLINE const Binding& binding_for(const Invocation& given) const {
    const Binding* binding = by_operator_[&given.op - first_operator_][slot(
        given.form, given.self.is_scalar(), given.other.is_scalar())];
    TORCH_CHECK(binding, given.op.name, " has no overload for these arguments");
    return *binding;
  }

  template <class MakeKernel>
  void add_kernels(c10::DispatchKey key, OverloadFilter serves, MakeKernel make_kernel) {
    for (const Binding* binding : bindings_) {
      if (serves && !serves(binding->overload)) continue;
      library_for(binding->name.name)
          .impl(c10::toString(binding->name).c_str(), torch::dispatch(key, make_kernel(*binding)));
    }
  }

 private:
  Registry() : first_operator_(operators().data()), by_operator_(operators().size()) {
    for (const Operator& op : operators()) {
      for (const char* schema : op.schemas) add_overload(op, schema);
    }
    // The back ends resolve lazy views. PyTorch's fallbacks would write through torch_npu's copy_.
    for (const auto key : {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative})
      add_kernels(key, nullptr,
                  [](const Binding&) { return torch::CppFunction::makeFallthrough(); });
  }

  static int slot(Form form, bool self_is_scalar, bool other_is_scalar) {
    return 4 * static_cast<int>(form) + 2 * self_is_scalar + other_is_scalar;
  }

  torch::Library& library_for(std::string_view name) {
    return namespace_of(name) == "cann" ? cann_ : private_;
  }

  c10::OperatorHandle define(const std::string& space, const char* text) {
    // No `inplace` or `out` tag: with one, PyTorch trips over the argument name `mode`.
    const std::vector<at::Tag> tags{at::Tag::pointwise, at::Tag::pt2_compliant_tag};
    library_for(space).def(text, tags);
    const c10::FunctionSchema schema = torch::schema(text);
    return c10::Dispatcher::singleton().findSchemaOrThrow((space + "::" + schema.name()).c_str(),
                                                          schema.overload_name().c_str());
  }

  void add_overload(const Operator& op, const char* text) {
    const c10::OperatorHandle handle = define(namespace_of(op.name), text);
    const std::vector<c10::Argument>& arguments = handle.schema().arguments();
    const bool left = arguments[0].type()->kind() == c10::TypeKind::NumberType;
    const bool right = arguments[1].type()->kind() == c10::TypeKind::NumberType;
    const Form form = arguments.back().is_out()   ? Form::Out
                      : arguments[0].alias_info() ? Form::InPlace
                                                  : Form::Functional;
    const Overload overload{&op, form, left || right};
    bindings_.push_back(left    ? bind_operands<Scalar, Tensor>(overload, handle)
                        : right ? bind_operands<Tensor, Scalar>(overload, handle)
                                : bind_operands<Tensor, Tensor>(overload, handle));
    by_operator_[&op - first_operator_][slot(form, left, right)] = bindings_.back();
  }

  // Fragments, so that other packages can also bring CANN operators to their namespace.
  torch::Library cann_{torch::Library::FRAGMENT, "cann", std::nullopt, __FILE__, __LINE__};
  torch::Library private_{torch::Library::FRAGMENT, "torch_divv3", std::nullopt, __FILE__,
                          __LINE__};
  const Operator* first_operator_;
  std::vector<const Binding*> bindings_;
  std::vector<std::array<const Binding*, 12>> by_operator_;
};

}  // namespace

Results Invocation::call() const { return Registry::get().binding_for(*this).call(*this); }

Results Invocation::redispatch(DispatchKeySet keys) const {
  return Registry::get().binding_for(*this).redispatch(keys, *this);
}

Layer::Layer(std::initializer_list<c10::DispatchKey> keys, LayerKernel kernel,
             OverloadFilter serves) {
  for (const c10::DispatchKey key : keys) {
    Registry::get().add_kernels(key, serves,
                                [&](const Binding& binding) { return binding.kernel_for(kernel); });
  }
}

}  // namespace divv3
