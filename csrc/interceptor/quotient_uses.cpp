#include "interceptor/quotient_uses.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>

#include <unordered_map>

#include "interceptor/observation.h"

namespace divv3::interceptor {
namespace {

struct Watch {
  c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // it also keeps the address from being reused
  int64_t elements;
  OnRounding on_rounding;
};

thread_local std::unordered_map<const c10::StorageImpl*, Watch> watches;

const c10::StorageImpl* storage_of(const c10::IValue& value) {
  if (!value.isTensor() || !value.toTensor().defined()) return nullptr;
  return value.toTensor().unsafeGetTensorImpl()->unsafe_storage().unsafeGetStorageImpl();
}

// How this call rounds its argument at `position`. Empty if it does not.
std::string_view rounding_of(const at::RecordFunction& call, size_t position) {
  const std::string_view name = call.name();
  const auto inputs = call.inputs();
  for (const std::string_view rounding : {"floor", "ceil", "trunc"}) {
    const std::string functional = "aten::" + std::string(rounding);
    if (position == 0 && (name == functional || name == functional + "_")) return rounding;
  }
  if (name == "aten::_local_scalar_dense") return "item";
  std::optional<at::ScalarType> cast;
  if (name == "aten::_to_copy" && position == 0) cast = inputs[1].toOptional<at::ScalarType>();
  if (name == "aten::copy_" && position == 1) cast = inputs[0].toTensor().scalar_type();
  return cast && c10::isIntegralType(*cast, /*includeBool=*/false) ? "trunc" : "";
}

// As in `.cpu()` and `.clone()`. Null for any other call.
const at::Tensor* faithful_copy(const at::RecordFunction& call, size_t position) {
  if (position != 1 || std::string_view(call.name()) != "aten::copy_") return nullptr;
  const at::Tensor &copy = call.inputs()[0].toTensor(), &source = call.inputs()[1].toTensor();
  const bool keeps_all = copy.dtype() == source.dtype() || copy.scalar_type() == at::kDouble;
  return keeps_all && copy.has_storage() && copy.numel() == source.numel() &&
                 copy.nbytes() == copy.storage().nbytes()
             ? &copy
             : nullptr;
}

// A call such as unsqueeze_ changes only the view.
bool overwrites(const at::RecordFunction& call, size_t position) {
  const std::optional<c10::FunctionSchema> schema = call.operator_schema();
  if (!schema || !schema->is_mutable({c10::SchemaArgType::input, position})) return false;
  return !c10::Dispatcher::singleton()
              .findSchemaOrThrow(schema->name().c_str(), schema->overload_name().c_str())
              .hasTag(at::Tag::inplace_view);
}

std::unique_ptr<at::ObserverContext> before_any_operator(const at::RecordFunction& call) {
  if (watches.empty() || !current_observer()) return nullptr;
  const auto inputs = call.inputs();
  for (size_t position = 0; position < inputs.size(); ++position) {
    const auto found = watches.find(storage_of(inputs[position]));
    if (found == watches.end()) continue;
    const std::string_view rounding = rounding_of(call, position);
    const bool is_whole = inputs[position].toTensor().numel() == found->second.elements;
    if (const at::Tensor* copy = is_whole ? faithful_copy(call, position) : nullptr) {
      watch_quotient(*copy, found->second.on_rounding);
    } else if (is_whole && !rounding.empty()) {
      const auto ended = watches.extract(found);
      unobserved([&] { ended.mapped().on_rounding(rounding); });
    } else if (overwrites(call, position)) {
      watches.erase(found);
    }
  }
  return nullptr;
}

// Only when the count has doubled, so that each watch costs constant time.
void forget_freed_quotients() {
  thread_local size_t most_watches = 8;
  if (watches.size() < most_watches) return;
  for (auto each = watches.begin(); each != watches.end();)
    each = each->second.storage.expired() ? watches.erase(each) : std::next(each);
  most_watches = 2 * watches.size() + 8;
}

}  // namespace

void watch_quotient(const at::Tensor& quotient, OnRounding on_rounding) {
  [[maybe_unused]] static const at::CallbackHandle registered =
      at::addGlobalCallback(at::RecordFunctionCallback(before_any_operator)
                                .needsInputs(true)
                                .scopes({at::RecordScope::FUNCTION}));
  forget_freed_quotients();
  const c10::Storage& storage = quotient.storage();
  watches.insert_or_assign(
      storage.unsafeGetStorageImpl(),
      Watch{storage.getWeakStorageImpl(), quotient.numel(), std::move(on_rounding)});
}

}  // namespace divv3::interceptor
