#include "common/support/compression.h"

#include <zstd.h>

#include <memory>

#include "common/support/failure.h"

namespace callcap {

std::string compressed(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kContext(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(kContext.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Failure("cannot be compressed: {}", ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::string decompressed(Bytes frame) {
  // No block stands for more than 128 KiB, and none takes less than 4 bytes.
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > frame.size() << 15U) throw Failure("is damaged");
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, frame.data(), frame.size()) != size)
    throw Failure("is damaged");
  return bytes;
}

}  // namespace callcap
