#include "cpu/loops/tile_access.h"

#include <memory>

#include "cpu/loops/scalar_element.h"

namespace divv3::cpu {
namespace {

// One for each operand, and one for elements on the other side of a conversion. They are not on the
// stack, which may be small.
char* thread_buffer(int index) {
  struct alignas(64) Buffer {
    char bytes[kBufferBytes + kernels::kBufferSlack];
  };
  thread_local const std::unique_ptr<Buffer[]> buffers(new Buffer[kMostOperands + 1]);
  return buffers[index].bytes;
}

}  // namespace

Memory Memory::to_read(const at::Tensor& tensor, at::ScalarType wanted) {
  Memory memory{const_cast<char*>(static_cast<const char*>(tensor.const_data_ptr())),
                static_cast<int>(tensor.itemsize())};
  if (tensor.scalar_type() != wanted) {
    // A bool is a byte that holds 0 or 1.
    const at::ScalarType dtype =
        tensor.scalar_type() == at::kBool ? at::kByte : tensor.scalar_type();
    memory.convert = active_kernels().converter(element_of(dtype), element_of(wanted));
    memory.value_size = c10::elementSize(wanted);
    TORCH_INTERNAL_ASSERT(memory.convert || memory.value_size == 1);
  }
  return memory;
}

Memory Memory::to_write(const at::Tensor& tensor, at::ScalarType computed) {
  Memory memory{static_cast<char*>(tensor.mutable_data_ptr()), static_cast<int>(tensor.itemsize())};
  if (tensor.scalar_type() != computed) {
    memory.narrow =
        active_kernels().narrower(element_of(computed), element_of(tensor.scalar_type()));
    memory.value_size = c10::elementSize(computed);
    TORCH_INTERNAL_ASSERT(memory.narrow);
  }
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
  if (tiling.is_regular(operand)) return;
  runs_ = tiling.runs_of(operand);
  even_runs_ = tiling.even_runs();
}

bool TileAccess::is_one_run(const Tile& tile) const {
  return runs_.empty() && column_stride_ == memory_.size &&
         (tile.rows == 1 || row_stride_ == tile.columns * memory_.size);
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

  if (!memory_.convert) return copy(buffer_, tile, /*to_buffer=*/true);
  const bool is_direct = is_one_run(tile);
  char* const source = is_direct ? memory_.data + buffered_offset_ : thread_buffer(kMostOperands);
  if (!is_direct) copy(source, tile, /*to_buffer=*/true);
  memory_.convert(buffer_, source, tile.columns * tile.rows);
}

bool TileAccess::empty_buffer(const Tile& tile) const {
  const int64_t count = tile.columns * tile.rows;
  if (memory_.narrow && memory_.data && is_one_run(tile))
    return memory_.narrow(memory_.data + tile.offsets[operand_], buffer_, count);
  char* const elements = memory_.narrow ? thread_buffer(kMostOperands) : buffer_;
  const bool fits = !memory_.narrow || memory_.narrow(elements, buffer_, count);
  if (memory_.data) copy(elements, tile, /*to_buffer=*/false);
  return fits;
}

// Calls `visit(in the buffer, in memory, columns, rows)` for blocks that cover the tile. A block is
// one run in every row, or else even runs of one row, whichever makes fewer calls.
template <class Visit>
void TileAccess::for_each_run(char* buffer, int64_t size, const Tile& tile, Visit visit) const {
  const int64_t count = std::max<int64_t>(runs_.size(), 1);
  const int64_t length = count == 1 ? tile.columns : tile.columns / count;
  const int64_t run_bytes = length * size, row_bytes = tile.columns * size;
  char* const first = memory_.data + tile.offsets[operand_];
  if (even_runs_ <= tile.rows) {
    for (int64_t run = 0; run < count; ++run) {
      visit(Block{buffer + run * run_bytes, size, row_bytes},
            Block{first + (run ? runs_[run] : 0), column_stride_, row_stride_}, length, tile.rows);
    }
    return;
  }
  for (int64_t row = 0; row < tile.rows; ++row) {
    for (int64_t run = 0; run < count; run += even_runs_) {
      visit(Block{buffer + row * row_bytes + run * run_bytes, size, run_bytes},
            Block{first + row * row_stride_ + runs_[run], column_stride_, runs_[1]}, length,
            even_runs_);
    }
  }
}

void TileAccess::copy(char* buffer, const Tile& tile, bool to_buffer) const {
  for_each_run(buffer, memory_.size, tile, [&](Block packed, Block strided, auto... extents) {
    active_kernels().copy(to_buffer ? packed : strided, to_buffer ? strided : packed, extents...,
                          memory_.size);
  });
}

void TileAccess::accumulate(const Tile& tile) const {
  for_each_run(buffer_, sizeof(float), tile, [&](Block terms, Block sums, auto... extents) {
    active_kernels().accumulate(sums, terms, extents...);
  });
}

}  // namespace divv3::cpu
