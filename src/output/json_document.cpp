#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "output/document.hpp"

namespace warpsight::output {
namespace {

class JsonDocument : public Document {
 public:
  explicit JsonDocument(OutputFile& out) : out_(&out), writer_(buffer_) {
    writer_.SetIndent(' ', 2);
    writer_.SetMaxDecimalPlaces(3);
    writer_.StartObject();
    writer_.Key("schema");
    writer_.Int(1);
  }

  void finish() override {
    writer_.EndObject();
    buffer_.Put('\n');
    drain();
  }

 private:
  void scalar(std::string_view key, const Scalar& value) override {
    write_key(key);
    std::visit([this](auto content) { write(content); }, value);
  }

  void open(std::string_view key, bool list) override {
    write_key(key);
    list ? writer_.StartArray() : writer_.StartObject();
  }

  void close(bool list) override {
    list ? writer_.EndArray() : writer_.EndObject();
    if (buffer_.GetSize() > 1U << 16U) drain();
  }

  void write_key(std::string_view key) {
    if (!key.empty()) writer_.Key(key.data(), static_cast<rapidjson::SizeType>(key.size()));
  }

  void write(std::nullopt_t) { writer_.Null(); }
  void write(bool value) { writer_.Bool(value); }
  void write(std::int64_t value) { writer_.Int64(value); }
  void write(std::uint64_t value) { writer_.Uint64(value); }
  void write(double value) { std::isfinite(value) ? writer_.Double(value) : writer_.Null(); }

  void write(std::string_view text) {
    std::string repaired;
    if (std::any_of(text.begin(), text.end(), [](unsigned char byte) { return byte >= 0x80; })) {
      text = repaired = valid_utf8(text);
    }
    writer_.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
  }

  void drain() {
    out_->write({buffer_.GetString(), buffer_.GetSize()});
    buffer_.Clear();
  }

  OutputFile* out_;
  rapidjson::StringBuffer buffer_;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer_;
};

}  // namespace

std::unique_ptr<Document> json_document(OutputFile& out) {
  return std::make_unique<JsonDocument>(out);
}

}  // namespace warpsight::output
