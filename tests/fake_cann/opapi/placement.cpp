#include "placement.h"

#include <map>
#include <string_view>

namespace fake_cann {

bool is_310b() { return std::string_view(aclrtGetSocName()).starts_with("Ascend310B"); }

bool is_older_chip() {
  static const std::string_view name = aclrtGetSocName();
  return name.starts_with("Ascend310") || name == "Ascend910A";
}

bool runs_on_ai_core(const std::string& kernel, aclDataType dtype) {
  struct Lists {
    Dtypes of_both, of_950;
  };
  static const Dtypes floats = {ACL_FLOAT16, ACL_BF16, ACL_FLOAT};
  static const Dtypes small = floats | Dtypes{ACL_INT8, ACL_UINT8, ACL_INT32};
  static const Dtypes common = small | Dtypes{ACL_INT64};
  static const Dtypes with_bool = common | Dtypes{ACL_BOOL};
  // clang-format off
  static const std::map<std::string, Lists> lists = {
      {"Abs",         {floats, {}}},
      {"Add",         {with_bool | Dtypes{ACL_COMPLEX64}, {}}},             // add.cpp:32
      {"Addcmul",     {floats, {}}},
      {"Axpy",        {floats, {}}},
      {"BitwiseAnd",  {{ACL_INT16, ACL_UINT16, ACL_INT32, ACL_INT64}, {}}}, // bitwiseand.cpp:31
      {"BroadcastTo", {with_bool | Dtypes{ACL_UINT32}, {}}},                // broadcast_to.cpp:41
      {"ClipByValueV2", {floats, {}}},
      {"Equal",       {with_bool, {ACL_UINT64, ACL_DOUBLE}}},               // equal.cpp:39
      {"Fill",        {floats | Dtypes{ACL_BOOL, ACL_INT8, ACL_INT32, ACL_INT64}, {}}},  // fill.cpp:28
      {"FloorDiv",    {common, {}}},                                        // floordiv.cpp:30
      {"FloorMod",    {common, {}}},                                        // floor_mod.cpp:22
      {"Greater",     {common, {ACL_UINT64, ACL_BOOL}}},                    // greater.cpp:33
      {"Less",        {with_bool, {ACL_UINT64, ACL_DOUBLE}}},               // less.cpp:26
      {"LogicalAnd",  {{ACL_BOOL}, {}}},                                    // logical_and.cpp:30
      {"Mod",         {small, {ACL_INT64}}},                                // mod.cpp:30
      {"Mul",         {with_bool | Dtypes{ACL_COMPLEX64}, {ACL_INT16, ACL_DOUBLE}}},  // mul.cpp:33
      {"Neg",         {common, {}}},                                        // neg.cpp:31
      {"NotEqual",    {with_bool, {ACL_UINT64}}},                           // not_equal.cpp:28
      {"RealDiv",     {floats | Dtypes{ACL_INT32}, {ACL_INT64}}},           // realdiv.cpp:33
      {"Round",       {floats | Dtypes{ACL_INT32}, {}}},  // floor.cpp:22, round.cpp:27, trunc.cpp:45
      {"SelectV2",    {with_bool, {}}},                                     // select.cpp:26
      {"Sign",        {floats, {}}},
      {"Slice",       {floats | kIntegers | kWideUnsigned, {}}},            // slice.cpp:63
      {"TensorMove",  {all_dtypes(), {}}},
      {"Transpose",   {floats | kIntegers | kWideUnsigned, {}}},
      {"TruncateDiv", {{}, common | Dtypes{ACL_INT16}}},                    // truncate_div.cpp:29
  };
  // clang-format on
  const auto found = lists.find(kernel);
  return found != lists.end() && (found->second.of_both.contains(dtype) ||
                                  (is_950() && found->second.of_950.contains(dtype)));
}

// The 910B's list (cast.cpp:61). The 950 has a few more, which nothing here needs.
bool casts_on_ai_core(aclDataType from, aclDataType to) {
  static const Dtypes floats = {ACL_FLOAT16, ACL_BF16, ACL_FLOAT};
  static const Dtypes integers = {ACL_INT8,  ACL_UINT8,  ACL_INT16, ACL_UINT16,
                                  ACL_INT32, ACL_UINT32, ACL_INT64};
  static const Dtypes everyday = floats | Dtypes{ACL_BOOL, ACL_INT8, ACL_INT32, ACL_INT64};
  static const std::map<aclDataType, Dtypes> lists = {
      {ACL_FLOAT, everyday | Dtypes{ACL_UINT8, ACL_INT16}},
      {ACL_FLOAT16, everyday | Dtypes{ACL_UINT8, ACL_INT16}},
      {ACL_BF16, everyday | Dtypes{ACL_UINT8}},
      {ACL_BOOL, everyday | Dtypes{ACL_UINT8}},
      {ACL_INT8, everyday | integers},
      {ACL_UINT8, floats | integers},
      {ACL_INT16, integers | Dtypes{ACL_FLOAT16, ACL_FLOAT}},
      {ACL_UINT16, integers},
      {ACL_INT32, everyday | integers},
      {ACL_UINT32, integers},
      {ACL_INT64, everyday | integers},
  };
  return lists.contains(from) && lists.at(from).contains(to);
}

}  // namespace fake_cann
