#include "capture/batch_codec.hpp"

#include <zstd.h>

#include <algorithm>
#include <type_traits>

#include "capture/capture_schema.hpp"

namespace warpsight::capture {
namespace {

constexpr int compression_level = 1;
constexpr std::uint64_t max_tables = 256;
constexpr std::uint64_t max_columns = 256;
// Two values below this can be added without overflow.
constexpr std::int64_t value_limit = std::int64_t{1} << 62;

template <class Event>
constexpr auto schema_of = schema(static_cast<const Event*>(nullptr));

}  // namespace

BatchEncoder::BatchEncoder(const model::Dictionary& dictionary)
    : dictionary_(&dictionary), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!compressor_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, compression_level);
}

std::uint32_t BatchEncoder::local_id(model::NameId name) {
  if (name == model::NameId::none) return 0;
  const auto [entry, added] = name_ids_.try_emplace(name, name_ids_.size() + 1);
  if (added) new_names_.push_back(name);
  return entry->second;
}

std::uint32_t BatchEncoder::local_id(model::PathId path) {
  if (path == model::PathId::none) return 0;
  if (const auto found = path_ids_.find(path); found != path_ids_.end()) return found->second;
  const model::PathNode node = dictionary_->node(path);
  local_id(node.parent);
  local_id(node.name);
  local_id(node.domain);
  new_paths_.push_back(path);
  return path_ids_.try_emplace(path, path_ids_.size() + 1).first->second;
}

template <class Value>
std::uint64_t BatchEncoder::stored(Value value) {
  if constexpr (std::is_same_v<Value, model::NameId> || std::is_same_v<Value, model::PathId>) {
    return local_id(value);
  } else if constexpr (std::is_same_v<Value, std::int64_t>) {
    return static_cast<std::uint64_t>(std::clamp(value, 1 - value_limit, value_limit - 1));
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

template <class Event>
void BatchEncoder::encode_table(const std::vector<Event>& rows) {
  if (rows.empty()) return;
  if (rows.size() > max_table_rows) throw std::length_error("too many events for one chunk");
  put_varint(tables_.bytes, schema_of<Event>.number);
  put_varint(tables_.bytes, rows.size());
  put_varint(tables_.bytes, std::tuple_size_v<decltype(schema_of<Event>.columns)>);
  column_.resize(rows.size());
  const auto encode_member = [&](auto member) {
    for (std::size_t row = 0; row < rows.size(); ++row) column_[row] = stored(rows[row].*member);
    encode_column(column_, tables_);
  };
  std::apply([&](auto... members) { (encode_member(members), ...); }, schema_of<Event>.columns);
}

void BatchEncoder::append_definitions() {
  put_varint(definitions_, new_names_.size());
  for (const model::NameId name : new_names_) {
    const std::string_view text = dictionary_->text(name);
    put_varint(definitions_, text.size());
    definitions_ += text;
  }
  put_varint(definitions_, new_paths_.size());
  for (const model::PathId path : new_paths_) {
    const model::PathNode node = dictionary_->node(path);
    put_varint(definitions_, local_id(node.parent));
    put_varint(definitions_, local_id(node.name));
    put_varint(definitions_, local_id(node.domain));
  }
}

void BatchEncoder::compress() {
  const std::size_t size = definitions_.size() + tables_.bytes.size();
  if (size > max_chunk_bytes) throw std::length_error("too many bytes for one chunk");
  ZSTD_CCtx_reset(compressor_.get(), ZSTD_reset_session_only);
  ZSTD_CCtx_setPledgedSrcSize(compressor_.get(), size);
  compressed_.resize(ZSTD_compressBound(size) + 8 * tables_.breaks.size());
  ZSTD_outBuffer out{compressed_.data(), compressed_.size(), 0};
  const auto feed = [&](std::string_view bytes, ZSTD_EndDirective directive) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    if (ZSTD_compressStream2(compressor_.get(), &out, &in, directive) != 0) {
      throw std::runtime_error("zstd could not compress a chunk");
    }
  };
  feed(definitions_, ZSTD_e_flush);
  std::size_t fed = 0;
  for (const std::size_t end : tables_.breaks) {
    feed(std::string_view(tables_.bytes).substr(fed, end - fed), ZSTD_e_flush);
    fed = end;
  }
  feed(std::string_view(tables_.bytes).substr(fed), ZSTD_e_end);
  compressed_.resize(out.pos);
}

std::string_view BatchEncoder::encode(const model::Batch& batch) {
  new_names_.clear();
  new_paths_.clear();
  definitions_.clear();
  tables_.bytes.clear();
  tables_.breaks.clear();
  model::Batch::for_each_table(batch, [this](const auto& rows) { encode_table(rows); });
  append_definitions();
  compress();
  return compressed_;
}

void BatchEncoder::undo() {
  for (const model::NameId name : new_names_) name_ids_.erase(name);
  for (const model::PathId path : new_paths_) path_ids_.erase(path);
}

BatchDecoder::BatchDecoder(model::Dictionary& dictionary)
    : dictionary_(&dictionary), decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!decompressor_) throw std::bad_alloc();
}

template <class Value>
Value BatchDecoder::loaded(std::uint64_t value) const {
  if constexpr (std::is_same_v<Value, model::NameId>) {
    if (value >= names_.size()) throw Malformed("an event uses a name that is not defined");
    return names_[value];
  } else if constexpr (std::is_same_v<Value, model::PathId>) {
    if (value >= paths_.size()) throw Malformed("an event uses a range that is not defined");
    return paths_[value];
  } else if constexpr (std::is_same_v<Value, std::int64_t>) {
    const auto number = static_cast<std::int64_t>(value);
    if (number >= value_limit || number <= -value_limit) throw Malformed("a number is too large");
    return number;
  } else {
    return static_cast<Value>(value);
  }
}

void BatchDecoder::read_definitions(ByteReader& in) {
  for (std::uint64_t left = in.varint(); left > 0; --left) {
    const std::string_view text = in.take(in.varint());
    if (text.empty()) throw Malformed("a name is empty");
    names_.push_back(dictionary_->intern(text));
  }
  for (std::uint64_t left = in.varint(); left > 0; --left) {
    const model::PathNode node{loaded<model::PathId>(in.varint()),
                               loaded<model::NameId>(in.varint()),
                               loaded<model::NameId>(in.varint())};
    paths_.push_back(dictionary_->intern(node));
  }
}

// Columns that an older writer lacked keep their defaults.
template <class Event>
void BatchDecoder::decode_table(ByteReader& in, std::uint64_t& columns, std::vector<Event>& rows) {
  rows.resize(column_.size());
  const auto decode_member = [&](auto member) {
    if (columns == 0) return;
    --columns;
    decode_column(in, column_);
    using Value = std::remove_reference_t<decltype(rows.front().*member)>;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].*member = loaded<Value>(column_[row]);
    }
  };
  std::apply([&](auto... members) { (decode_member(members), ...); }, schema_of<Event>.columns);
}

void BatchDecoder::decode_plain(std::string_view bytes, model::Batch& batch) {
  batch.clear();
  ByteReader in(bytes);
  read_definitions(in);
  for (std::uint64_t previous = 0; !in.empty();) {
    const std::uint64_t number = in.varint();
    const std::uint64_t rows = in.varint();
    std::uint64_t columns = in.varint();
    if (number <= previous || number > max_tables) throw Malformed("its tables are out of order");
    if (rows > max_table_rows || columns > max_columns) throw Malformed("a table is too large");
    previous = number;
    column_.resize(rows);
    model::Batch::for_each_table(batch, [&]<class Event>(std::vector<Event>& events) {
      if (schema_of<Event>.number == number) decode_table(in, columns, events);
    });
    for (; columns > 0; --columns) decode_column(in, column_);  // A later release's.
  }
}

void BatchDecoder::decode(std::string_view payload, model::Batch& batch) {
  const std::uint64_t size = ZSTD_getFrameContentSize(payload.data(), payload.size());
  if (size > max_chunk_bytes) throw Malformed("a chunk is not zstd data of at most 256 MiB");
  plain_.resize(size);
  if (ZSTD_decompressDCtx(decompressor_.get(), plain_.data(), plain_.size(), payload.data(),
                          payload.size()) != size) {
    throw Malformed("a chunk does not decompress");
  }
  decode_plain(plain_, batch);
}

}  // namespace warpsight::capture
