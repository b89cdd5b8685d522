// A Batch as the payload of a chunk. Each segment numbers names and paths in the order in which it
// first needs them, so an encoder and a decoder each serve one segment, from its start.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "capture/column_codec.hpp"
#include "model/events.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace warpsight::capture {

inline constexpr std::size_t max_table_rows = 1U << 20U;
inline constexpr std::size_t max_chunk_bytes = 256U << 20U;

class BatchEncoder {
 public:
  explicit BatchEncoder(const model::Dictionary& dictionary);

  /// The result lives until the next call.
  std::string_view encode(const model::Batch& batch);
  /// Forgets the names that the last batch introduced, because it never reached the file.
  void undo();

 private:
  template <class Event>
  void encode_table(const std::vector<Event>& rows);
  template <class Value>
  std::uint64_t stored(Value value);
  std::uint32_t local_id(model::NameId name);
  std::uint32_t local_id(model::PathId path);
  void append_definitions();
  void compress();

  const model::Dictionary* dictionary_;
  std::unordered_map<model::NameId, std::uint32_t> name_ids_;
  std::unordered_map<model::PathId, std::uint32_t> path_ids_;
  std::vector<model::NameId> new_names_;
  std::vector<model::PathId> new_paths_;
  std::vector<std::uint64_t> column_;
  std::string definitions_;
  PlainChunk tables_;
  std::string compressed_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
};

class BatchDecoder {
 public:
  explicit BatchDecoder(model::Dictionary& dictionary);

  /// Both throw Malformed.
  void decode(std::string_view payload, model::Batch& batch);
  void decode_plain(std::string_view bytes, model::Batch& batch);

 private:
  void read_definitions(ByteReader& in);
  template <class Event>
  void decode_table(ByteReader& in, std::uint64_t& columns, std::vector<Event>& rows);
  template <class Value>
  Value loaded(std::uint64_t value) const;

  model::Dictionary* dictionary_;
  std::vector<model::NameId> names_{model::NameId::none};
  std::vector<model::PathId> paths_{model::PathId::none};
  std::vector<std::uint64_t> column_;
  std::string plain_;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decompressor_;
};

}  // namespace warpsight::capture
