#include "cpu/loops/tile_access.h"

#include <memory>

#include "cpu/loops/number.h"

namespace divv3::cpu {
namespace {

// One for each operand, and one for elements that await conversion. They are not on the stack,
// which may be small.
char* thread_buffer(int index) {
  struct alignas(64) Buffer {
    char bytes[kBufferBytes + kernels::kBufferSlack];
  };
  thread_local const std::unique_ptr<Buffer[]> buffers(new Buffer[kMostOperands + 1]);
  return buffers[index].bytes;
}

}  // namespace

Memory::Memory(char* data, at::ScalarType dtype)
    : data(data),
      convert(nullptr),
      size(c10::elementSize(dtype)),
      value_size(size),
      dtype(dtype),
      is_neg(false),
      is_conj(false) {}

Memory Memory::to_read(const at::Tensor& tensor, at::ScalarType wanted) {
  // A bool is a byte that holds 0 or 1.
  const auto as_number = [](at::ScalarType dtype) {
    return dtype == at::kBool ? at::kByte : dtype;
  };
  Memory memory(const_cast<char*>(static_cast<const char*>(tensor.const_data_ptr())),
                as_number(tensor.scalar_type()));
  memory.is_neg = tensor.is_neg();
  memory.is_conj = tensor.is_conj();
  if (tensor.scalar_type() != wanted) {
    memory.convert = active_kernels().converter(element_of(memory.dtype), element_of(wanted));
    memory.value_size = c10::elementSize(wanted);
    TORCH_INTERNAL_ASSERT(memory.convert || memory.value_size == 1);
  }
  return memory;
}

Memory Memory::to_write(const at::Tensor& tensor) {
  Memory memory(static_cast<char*>(tensor.mutable_data_ptr()), tensor.scalar_type());
  memory.is_neg = tensor.is_neg();
  memory.is_conj = tensor.is_conj();
  return memory;
}

TileAccess::TileAccess(const Tiling& tiling, int operand, const Memory& memory, Access access)
    : memory_(memory),
      operand_(operand),
      access_(access),
      column_stride_(tiling.column_stride(operand)),
      row_stride_(tiling.row_stride(operand)) {
  if (access == Access::InPlace) return;
  buffer_ = thread_buffer(operand);
  if (!tiling.is_regular(operand)) runs_ = tiling.runs_of(operand, memory.size, offsets_);
}

kernels::Runs TileAccess::runs_of(const Tile& tile) const {
  kernels::Runs runs = runs_;
  runs.data = place_of(tile).data;
  return runs;
}

void TileAccess::fill_buffer(Tile tile) {
  if (access_ == Access::OneRow) tile.rows = 1;
  if (access_ == Access::OneColumn) tile.columns = 1;
  if (tile.offsets[operand_] == buffered_offset_ && tile.columns == buffered_columns_ &&
      tile.rows <= buffered_rows_)
    return;
  buffered_offset_ = tile.offsets[operand_];
  buffered_columns_ = tile.columns;
  buffered_rows_ = tile.rows;

  const Block source = place_of(tile);
  const int64_t count = tile.columns * tile.rows;
  const bool is_one_run = offsets_.empty() && column_stride_ == memory_.size &&
                          (tile.rows == 1 || row_stride_ == tile.columns * memory_.size);
  if (memory_.convert && is_one_run && !memory_.is_neg)
    return memory_.convert(buffer_, source.data, count);

  char* const gathered = memory_.convert ? thread_buffer(kMostOperands) : buffer_;
  if (offsets_.empty()) {
    active_kernels().gather(gathered, source, tile.columns, tile.rows, memory_.size);
  } else {
    active_kernels().gather_runs(gathered, runs_of(tile), tile.rows, memory_.size);
  }
  resolve_lazy_view(gathered, tile);
  if (memory_.convert) memory_.convert(buffer_, gathered, count);
}

void TileAccess::empty_buffer(const Tile& tile) {
  resolve_lazy_view(buffer_, tile);
  if (offsets_.empty()) {
    active_kernels().scatter(place_of(tile), buffer_, tile.columns, tile.rows, memory_.size);
  } else {
    active_kernels().scatter_runs(runs_of(tile), buffer_, tile.rows, memory_.size);
  }
}

void TileAccess::accumulate(const Tile& tile) {
  const auto* terms = reinterpret_cast<const float*>(buffer_);
  if (offsets_.empty()) {
    active_kernels().accumulate(place_of(tile), terms, tile.columns, tile.rows);
  } else {
    active_kernels().accumulate_runs(runs_of(tile), terms, tile.rows);
  }
}

void TileAccess::resolve_lazy_view(char* elements, const Tile& tile) const {
  if (!memory_.is_neg && !memory_.is_conj) return;
  active_kernels().flip_signs(elements, tile.columns * tile.rows, element_of(memory_.dtype),
                              memory_.is_neg, memory_.is_conj);
}

}  // namespace divv3::cpu
