#include "fleet/parquet_file.hpp"

#include <zstd.h>

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace warpsight::fleet {
namespace {

constexpr std::string_view magic = "PAR1";
constexpr std::size_t row_group_bytes = 4U << 20U;

// The values of parquet.thrift's enumerations.
constexpr int int64_type = 2, byte_array_type = 6, optional_field = 1, utf8 = 0;
constexpr int data_page = 0, plain = 0, rle = 3, zstd = 6;

template <class Number>
void append_little_endian(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// A struct in Thrift's compact protocol. Field numbers must rise, by at most 15 at a time.
class Thrift {
 public:
  enum Type : std::uint8_t { i32 = 5, i64 = 6, binary = 8, list = 9, structure = 12 };

  static std::string of_number(std::int64_t number) {
    std::string bytes;
    protozero::add_varint_to_buffer(&bytes, protozero::encode_zigzag64(number));
    return bytes;
  }
  static std::string of_text(std::string_view text) {
    std::string bytes;
    protozero::add_varint_to_buffer(&bytes, text.size());
    return bytes.append(text);
  }

  Thrift& add(int field, Type type, std::string_view encoded) {
    bytes_ += static_cast<char>((field - std::exchange(field_, field)) * 16 + type);
    bytes_ += encoded;
    return *this;
  }
  Thrift& add(int field, Type type, std::int64_t number) {
    return add(field, type, of_number(number));
  }
  Thrift& add_list(int field, Type type, const std::vector<std::string>& encoded) {
    const std::size_t short_size = std::min<std::size_t>(encoded.size(), 15);
    std::string head(1, static_cast<char>(short_size * 16 + type));
    if (short_size == 15) protozero::add_varint_to_buffer(&head, encoded.size());
    return add(field, list, head + join(encoded, ""));
  }
  [[nodiscard]] std::string end() const { return bytes_ + '\0'; }

 private:
  std::string bytes_;
  int field_ = 0;
};

int type_of(const Field& field) { return field.is_text ? byte_array_type : int64_type; }
std::int64_t size_of(const std::string& bytes) { return static_cast<std::int64_t>(bytes.size()); }

// The definition levels are one bit-packed run.
std::string page_of(const std::string& present, const std::string& values) {
  std::string levels;
  protozero::add_varint_to_buffer(&levels, present.size() * 2 + 1);
  levels += present;
  std::string page;
  append_little_endian(page, static_cast<std::uint32_t>(levels.size()));
  return page + levels + values;
}

std::string compressed(const std::string& bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) fail(ErrorKind::io, "cannot compress: {}.", ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

}  // namespace

ParquetFile::ParquetFile(const std::filesystem::path& path, const Schema& schema)
    : schema_(&schema), out_(path, false), columns_(schema.fields.size()), offset_(magic.size()) {
  out_.write(magic);
}

void ParquetFile::add(Row row) {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    auto& [present, values] = columns_[index];
    if (rows_ % 8 == 0) present += '\0';
    if (std::holds_alternative<std::monostate>(row[index])) continue;
    present.back() = static_cast<char>(present.back() | (1 << (rows_ % 8)));
    const std::size_t before = values.size();
    if (schema_->fields[index].is_text) {
      const std::string text = valid_utf8(std::get<std::string_view>(row[index]));
      append_little_endian(values, static_cast<std::uint32_t>(text.size()));
      values += text;
    } else {
      append_little_endian(values, std::get<std::int64_t>(row[index]));
    }
    bytes_ += values.size() - before;
  }
  ++rows_;
  if (bytes_ >= row_group_bytes) write_row_group();
}

void ParquetFile::write_row_group() {
  using enum Thrift::Type;
  std::vector<std::string> chunks;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Field& field = schema_->fields[index];
    const Column column = std::exchange(columns_[index], {});
    const std::string page = page_of(column.present, column.values);
    const std::string packed = compressed(page);
    Thrift data_header;
    data_header.add(1, i32, rows_).add(2, i32, plain).add(3, i32, rle).add(4, i32, rle);
    Thrift page_header;
    page_header.add(1, i32, data_page).add(2, i32, size_of(page)).add(3, i32, size_of(packed));
    const std::string header = page_header.add(5, structure, data_header.end()).end();
    Thrift metadata;
    metadata.add(1, i32, type_of(field));
    metadata.add_list(2, i32, {Thrift::of_number(plain), Thrift::of_number(rle)});
    metadata.add_list(3, binary, {Thrift::of_text(field.name)}).add(4, i32, zstd);
    metadata.add(5, i64, rows_).add(6, i64, size_of(header) + size_of(page));
    metadata.add(7, i64, size_of(header) + size_of(packed)).add(9, i64, offset_);
    chunks.push_back(Thrift().add(2, i64, offset_).add(3, structure, metadata.end()).end());
    out_.write(header);
    out_.write(packed);
    offset_ += size_of(header) + size_of(packed);
  }
  Thrift group;
  group.add_list(1, structure, chunks).add(2, i64, static_cast<std::int64_t>(bytes_));
  row_groups_.push_back(group.add(3, i64, rows_).end());
  all_rows_ += std::exchange(rows_, 0);
  bytes_ = 0;
}

void ParquetFile::commit() {
  using enum Thrift::Type;
  if (rows_ > 0) write_row_group();
  std::vector<std::string> elements{Thrift()
                                        .add(4, binary, Thrift::of_text(schema_->name))
                                        .add(5, i32, std::ssize(columns_))
                                        .end()};
  for (const Field& field : schema_->fields) {
    Thrift element;
    element.add(1, i32, type_of(field)).add(3, i32, optional_field);
    element.add(4, binary, Thrift::of_text(field.name));
    if (field.is_text) element.add(6, i32, utf8);
    elements.push_back(element.end());
  }
  Thrift file;
  file.add(1, i32, 1).add_list(2, structure, elements).add(3, i64, all_rows_);
  file.add_list(4, structure, row_groups_);
  std::string footer =
      file.add(6, binary, Thrift::of_text("warpsight version " WARPSIGHT_VERSION)).end();
  append_little_endian(footer, static_cast<std::uint32_t>(footer.size()));
  out_.write(footer.append(magic));
  out_.commit();
}

}  // namespace warpsight::fleet
