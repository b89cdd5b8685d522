#pragma once

#include <filesystem>

#include "model/source.hpp"

namespace warpsight::input {

/// An Nsight Systems SQLite export. Nsight Systems leaves out tables that would have no rows.
class NsightReader : public model::Source {
 public:
  explicit NsightReader(std::filesystem::path path) : path_(std::move(path)) {}

  /// Throws Error for a file that is damaged, or is some other SQLite database.
  void read(model::ReadContext& context, model::Sink& sink) const override;

 private:
  std::filesystem::path path_;
};

}  // namespace warpsight::input
