#include "capture/capture_format.hpp"

#include <zlib.h>

#include <algorithm>

#include "capture/bytes.hpp"

namespace warpsight::capture {
namespace {

constexpr std::size_t host_bytes = 64;
constexpr std::uint32_t launcher_flag = 1;
constexpr std::uint32_t late_start_flag = 2;

std::string sealed(std::string bytes) {
  put_fixed(bytes, checksum(bytes));
  return bytes;
}

std::optional<ByteReader> unsealed(std::string_view bytes, std::size_t size) {
  if (bytes.size() != size) return std::nullopt;
  const std::string_view body = bytes.substr(0, size - sizeof(std::uint32_t));
  if (ByteReader(bytes.substr(body.size())).fixed<std::uint32_t>() != checksum(body)) {
    return std::nullopt;
  }
  return ByteReader(body);
}

}  // namespace

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string encode(const SegmentHeader& header) {
  std::string bytes(segment_magic);
  put_fixed(bytes, format_version);
  put_fixed(bytes, header.index);
  put_fixed(bytes, header.token);
  put_fixed(bytes, header.process.origin);
  put_fixed(bytes, header.process.pid);
  put_fixed(bytes, (header.process.launcher ? launcher_flag : 0) |
                       (header.process.started_late ? late_start_flag : 0));
  std::string host = header.process.host;
  host.resize(host_bytes);
  return sealed(bytes + host);
}

std::string encode(const WriteLosses& losses) {
  std::string bytes;
  put_fixed(bytes, losses.kernels);
  put_fixed(bytes, losses.other_events);
  put_fixed(bytes, losses.last_errno);
  return sealed(bytes);
}

std::string encode(const ChunkHeader& header) {
  std::string bytes;
  put_fixed(bytes, header.kind);
  put_fixed(bytes, header.payload_bytes);
  put_fixed(bytes, header.sequence);
  put_fixed(bytes, header.earliest);
  put_fixed(bytes, header.payload_checksum);
  return sealed(bytes);
}

std::optional<std::uint32_t> version_of(std::string_view header) {
  if (header.size() < segment_magic.size() + sizeof(std::uint32_t)) return std::nullopt;
  return ByteReader(header.substr(segment_magic.size())).fixed<std::uint32_t>();
}

std::optional<SegmentHeader> decode_segment_header(std::string_view bytes) {
  auto in = unsealed(bytes, segment_header_bytes);
  if (!in) return std::nullopt;
  in->take(segment_magic.size() + sizeof format_version);
  SegmentHeader header;
  header.index = in->fixed<std::uint32_t>();
  header.token = in->fixed<std::uint64_t>();
  header.process.origin =
      std::clamp<std::int64_t>(in->fixed<std::int64_t>(), 0, model::end_of_time / 2);
  header.process.pid = in->fixed<std::uint32_t>();
  const auto flags = in->fixed<std::uint32_t>();
  header.process.launcher = (flags & launcher_flag) != 0;
  header.process.started_late = (flags & late_start_flag) != 0;
  const std::string_view host = in->take(host_bytes);
  header.process.host = host.substr(0, host.find('\0'));
  return header;
}

std::optional<WriteLosses> decode_write_losses(std::string_view bytes) {
  auto in = unsealed(bytes, write_losses_bytes);
  if (!in) return std::nullopt;
  return WriteLosses{in->fixed<std::uint64_t>(), in->fixed<std::uint64_t>(),
                     in->fixed<std::uint32_t>()};
}

std::optional<ChunkHeader> decode_chunk_header(std::string_view bytes) {
  auto in = unsealed(bytes, chunk_header_bytes);
  if (!in) return std::nullopt;
  return ChunkHeader{in->fixed<ChunkKind>(), in->fixed<std::uint32_t>(), in->fixed<std::uint64_t>(),
                     in->fixed<std::int64_t>(), in->fixed<std::uint32_t>()};
}

}  // namespace warpsight::capture
