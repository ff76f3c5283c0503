#pragma once

namespace divv3 {

// What is computed for each pair of elements. The first three are div_v3's modes.
enum class Arithmetic { Real, Trunc, Floor, PythonFloor, Greater };

}  // namespace divv3
