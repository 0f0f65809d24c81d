// The part of TensorFlow's stable C API that the op uses. It is looked up in the TensorFlow that is running, so
// building Ingot needs none, and one library serves every release.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ingot::tf_op {

struct Status;
struct Tensor;
struct OpDefinition;
struct ShapeInference;
struct KernelDefinition;
struct Construction;
struct Call;

/// A TF_TString.
struct String {
  alignas(8) std::byte opaque[24];
};

enum Code : std::uint8_t { ok = 0, invalid_argument = 3, resource_exhausted = 8, internal = 13 };

/// Throws if this TensorFlow lacks it.
void* find_symbol(const char* name);

// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration
#define INGOT_TF_FUNCTION(Result, name, ...) \
  Result (*name)(__VA_ARGS__) = reinterpret_cast<Result (*)(__VA_ARGS__)>(find_symbol("TF_" #name))
// NOLINTEND(bugprone-macro-parentheses)

/// Types and codes are C enums, and so ints.
struct Api {
  INGOT_TF_FUNCTION(Status*, NewStatus);
  INGOT_TF_FUNCTION(void, DeleteStatus, Status*);
  INGOT_TF_FUNCTION(void, SetStatus, Status*, int, const char*);
  INGOT_TF_FUNCTION(int, GetCode, const Status*);
  INGOT_TF_FUNCTION(const char*, Message, const Status*);

  INGOT_TF_FUNCTION(OpDefinition*, NewOpDefinitionBuilder, const char*);
  INGOT_TF_FUNCTION(void, OpDefinitionBuilderAddInput, OpDefinition*, const char*);
  INGOT_TF_FUNCTION(void, OpDefinitionBuilderAddOutput, OpDefinition*, const char*);
  INGOT_TF_FUNCTION(void, OpDefinitionBuilderAddAttr, OpDefinition*, const char*);
  INGOT_TF_FUNCTION(void, OpDefinitionBuilderSetIsStateful, OpDefinition*, bool);
  INGOT_TF_FUNCTION(void, OpDefinitionBuilderSetShapeInferenceFunction, OpDefinition*,
                    void (*)(ShapeInference*, Status*));
  INGOT_TF_FUNCTION(void, RegisterOpDefinition, OpDefinition*, Status*);
  INGOT_TF_FUNCTION(void, ShapeInferenceContextSetUnknownShape, ShapeInference*, Status*);

  INGOT_TF_FUNCTION(KernelDefinition*, NewKernelBuilder, const char*, const char*, void* (*)(Construction*),
                    void (*)(void*, Call*), void (*)(void*));
  INGOT_TF_FUNCTION(void, RegisterKernelBuilder, const char*, KernelDefinition*, Status*);
  INGOT_TF_FUNCTION(void, OpKernelConstruction_GetAttrSize, Construction*, const char*, std::int32_t*, std::int32_t*,
                    Status*);
  INGOT_TF_FUNCTION(void, OpKernelConstruction_GetAttrString, Construction*, const char*, char*, std::size_t, Status*);
  INGOT_TF_FUNCTION(void, OpKernelConstruction_GetAttrStringList, Construction*, const char*, char**, std::size_t*, int,
                    void*, std::size_t, Status*);
  INGOT_TF_FUNCTION(void, OpKernelConstruction_Failure, Construction*, Status*);

  INGOT_TF_FUNCTION(int, NumInputs, Call*);
  INGOT_TF_FUNCTION(int, NumOutputs, Call*);
  INGOT_TF_FUNCTION(void, GetInput, Call*, int, Tensor**, Status*);
  INGOT_TF_FUNCTION(int, ExpectedOutputDataType, Call*, int);
  INGOT_TF_FUNCTION(Tensor*, AllocateOutput, Call*, int, int, const std::int64_t*, int, std::size_t, Status*);
  INGOT_TF_FUNCTION(void, SetOutput, Call*, int, const Tensor*, Status*);
  INGOT_TF_FUNCTION(void, OpKernelContext_Failure, Call*, Status*);

  INGOT_TF_FUNCTION(Tensor*, NewTensor, int, const std::int64_t*, int, void*, std::size_t,
                    void (*)(void*, std::size_t, void*), void*);
  INGOT_TF_FUNCTION(void, DeleteTensor, Tensor*);
  INGOT_TF_FUNCTION(int, TensorType, const Tensor*);
  INGOT_TF_FUNCTION(int, NumDims, const Tensor*);
  INGOT_TF_FUNCTION(std::int64_t, Dim, const Tensor*, int);
  INGOT_TF_FUNCTION(std::int64_t, TensorElementCount, const Tensor*);
  INGOT_TF_FUNCTION(void*, TensorData, const Tensor*);
  INGOT_TF_FUNCTION(const char*, StringGetDataPointer, const String*);
  INGOT_TF_FUNCTION(std::size_t, StringGetSize, const String*);
  INGOT_TF_FUNCTION(void, StringCopy, String*, const char*, std::size_t);
};

const Api& tf();

class OwnedStatus {
 public:
  OwnedStatus() = default;
  OwnedStatus(const OwnedStatus&) = delete;
  OwnedStatus& operator=(const OwnedStatus&) = delete;
  ~OwnedStatus() { tf().DeleteStatus(status_); }

  Status* get() const { return status_; }
  /// Throws what it holds.
  void check() const;

 private:
  Status* status_ = tf().NewStatus();
};

}  // namespace ingot::tf_op
