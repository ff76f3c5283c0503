// functorch's headers include this library, which PyTorch's wheels leave out. Only functions that
// we never call use it, so their few calls are declared here and defined nowhere.
#pragma once

#include <string>

namespace nlohmann {

struct json {
  json();
  template <class Value>
  json(const Value&);
  static json parse(const std::string&);
  std::string dump() const;
  template <class Value>
  Value get() const;
};

}  // namespace nlohmann
