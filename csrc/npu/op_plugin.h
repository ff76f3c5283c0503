// What libtorch_npu.so exports for calling aclnn operators. Its own header for these,
// op_api_common_base.h, needs Python.h, most of PyTorch and a macro from op-plugin's build.
// A changed parameter list shows as a missing symbol when this library loads.
#pragma once

#include <ATen/core/Tensor.h>
#include <acl/acl_base.h>

#include <functional>
#include <string>

struct aclIntArray;
struct aclScalar;
struct aclTensor;

// Searches the custom operator packages, then CANN's own. Null if none has the symbol.
C10_IMPORT void* GetOpApiFuncAddr(const char* symbol);

C10_IMPORT aclDataType ConvertType(at::ScalarType dtype);

// Each creates a descriptor, which the caller destroys.
C10_IMPORT aclTensor* ConvertType(const at::Tensor& tensor);
C10_IMPORT aclScalar* ConvertType(const at::Scalar& scalar);
C10_IMPORT aclIntArray* ConvertType(const at::IntArrayRef& integers);

// The current stream. Both functions apply its limits on cores to the thread that calls them.
C10_IMPORT void* GetAclStream();
C10_IMPORT void InitExecSubTheadCtx(void* stream);

// Runs `launch` in order with torch_npu's other work, and raises if its status is not zero: at
// once, or with the task queue on at a later call.
C10_IMPORT void RunAclCall(const std::string& name, const std::function<int()>& launch);
