#include "core/base/bytes.h"
#include "core/codec/kernels.h"

namespace ws::decode {
namespace {

template <typename Stored>
void widen(const uint8_t* stored, float* values, size_t count) {
    for (size_t i = 0; i < count; ++i)
        values[i] = static_cast<float>(load<Stored>(stored + i * sizeof(Stored)));
}

} // namespace

void f64(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<double>(blocks, values, blockCount);
}

void f32(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<float>(blocks, values, blockCount);
}

void i64(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<int64_t>(blocks, values, blockCount);
}

void u64(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<uint64_t>(blocks, values, blockCount);
}

void i32(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<int32_t>(blocks, values, blockCount);
}

void u32(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<uint32_t>(blocks, values, blockCount);
}

void i16(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<int16_t>(blocks, values, blockCount);
}

void u16(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<uint16_t>(blocks, values, blockCount);
}

void i8(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<int8_t>(blocks, values, blockCount);
}

void u8(const uint8_t* blocks, float* values, size_t blockCount) {
    widen<uint8_t>(blocks, values, blockCount);
}

void boolean(const uint8_t* blocks, float* values, size_t blockCount) {
    for (size_t i = 0; i < blockCount; ++i)
        values[i] = blocks[i] != 0 ? 1 : 0;
}

} // namespace ws::decode
