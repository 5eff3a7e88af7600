#include "server/transport/tls_memory.hpp"

#include <malloc.h>
#include <openssl/crypto.h>

#include <cstdlib>

namespace loopserve::transport {
namespace {

thread_local std::int64_t tls_allocated = 0;

std::int64_t block_size(void* block) {
  constexpr std::int64_t allocator_overhead = 8;
  if (block == nullptr) return 0;
  return static_cast<std::int64_t>(::malloc_usable_size(block)) + allocator_overhead;
}

// NOLINTBEGIN(cppcoreguidelines-no-malloc): OpenSSL asks for these three.
void* metered_malloc(std::size_t size, const char* /*file*/, int /*line*/) {
  void* const block = size == 0 ? nullptr : std::malloc(size);
  tls_allocated += block_size(block);
  return block;
}

void metered_free(void* block, const char* /*file*/, int /*line*/) {
  tls_allocated -= block_size(block);
  std::free(block);
}

void* metered_realloc(void* block, std::size_t size, const char* file, int line) {
  if (size == 0) {
    metered_free(block, file, line);
    return nullptr;
  }
  const std::int64_t before = block_size(block);
  void* const moved = std::realloc(block, size);
  if (moved != nullptr) tls_allocated += block_size(moved) - before;
  return moved;
}
// NOLINTEND(cppcoreguidelines-no-malloc)

}  // namespace

void meter_tls_memory() {
  [[maybe_unused]] static const int once =
      CRYPTO_set_mem_functions(metered_malloc, metered_realloc, metered_free);
}

tls_meter::tls_meter(std::int64_t& total) : total_{&total}, start_{tls_allocated} {}

tls_meter::~tls_meter() { *total_ += tls_allocated - start_; }

}  // namespace loopserve::transport
