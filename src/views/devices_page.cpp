#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/devices.hpp"

namespace warpsight::views {

using namespace render;

namespace {

using device::GpuState;

template <class Number>
std::string with_unit(const std::optional<Number>& value, std::string_view unit) {
  return cell(value, [&](Number number) {
    return fmt::format("{:.0f}{}", static_cast<double>(number), unit);
  });
}

template <class Value>
std::string named_cell(const std::optional<Value>& value) {
  return cell(value, [](const Value& content) { return std::string(to_string(content)); });
}

template <class Item, class Format>
std::string list_cell(const std::optional<std::vector<Item>>& items, const Format& format) {
  if (!items) return not_available;
  std::vector<std::string> parts;
  for (const Item& item : *items) parts.emplace_back(format(item));
  return parts.empty() ? "none" : join(parts, ", ");
}

std::string cpu_list(const std::vector<unsigned>& cpus) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(cpus[first])
                                 : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return runs.empty() ? "none" : join(runs, ",");
}

template <class Memory>
std::string used_cell(const std::optional<Memory>& memory) {
  if (!memory) return not_available;
  return fmt::format("{} / {}", format_bytes(memory->used), format_bytes(memory->total));
}

std::string power_cell(const GpuState& gpu) {
  return fmt::format("{} / {}", with_unit(gpu.power, " W"), with_unit(gpu.power_limit, " W"));
}

std::string bus_cell(const GpuState& gpu) {
  return cell(gpu.pci, [](const PciInfo& pci) { return pci.bus_id; });
}

std::string use_cell(const GpuState& gpu) {
  return cell(gpu.utilization, [](Utilization use) { return fmt::format("{}%", use.gpu); });
}

Table overview_table(const device::Survey& survey) {
  Table table{.columns = {{"GPU"},
                          {"Name", Column::name},
                          {"CC"},
                          {"Bus id", Column::text},
                          {"Use"},
                          {"Memory"},
                          {"Temp"},
                          {"Power"}}};
  for (const GpuState& gpu : survey.gpus) {
    table.rows.push_back({std::to_string(gpu.index), gpu.error ? "(no answer)" : cell(gpu.name),
                          named_cell(gpu.capability), bus_cell(gpu), use_cell(gpu),
                          used_cell(gpu.memory), with_unit(gpu.temperature, " C"),
                          power_cell(gpu)});
  }
  return table;
}

Table detail_table(const GpuState& gpu) {
  const auto activity = [](const Activity& share) {
    return fmt::format("SM {}, tensor {}, DRAM {}", with_unit(share.sm, "%"),
                       with_unit(share.tensor, "%"), with_unit(share.dram, "%"));
  };
  const auto clock = [](std::optional<unsigned> now, std::optional<unsigned> most) {
    return fmt::format("{} of {}", with_unit(now, " MHz"), with_unit(most, " MHz"));
  };
  const auto ecc = [](const EccInfo& info) {
    if (!info.enabled) return std::string("off");
    return fmt::format("on; {} corrected, {} uncorrected", cell(info.corrected),
                       cell(info.uncorrected));
  };
  const auto rows = [](const RemappedRows& remapped) {
    return fmt::format("{} correctable, {} uncorrectable{}{}", remapped.correctable,
                       remapped.uncorrectable, remapped.pending ? "; a reset is needed" : "",
                       remapped.failed ? "; remapping has failed" : "");
  };
  const auto links = [](const std::vector<NvLink>& all) {
    const auto active =
        std::count_if(all.begin(), all.end(), [](auto& link) { return link.active; });
    return fmt::format("{} of {} active", active, all.size());
  };
  return {
      fmt::format("GPU {}: {}", gpu.index, cell(gpu.name)),
      {{"", Column::text}, {"", Column::name}},
      {{"UUID", cell(gpu.uuid)},
       {"Serial", cell(gpu.serial)},
       {"Architecture", named_cell(gpu.architecture)},
       {"Compute capability", named_cell(gpu.capability)},
       {"Memory used", used_cell(gpu.memory)},
       {"Memory reserved", cell(gpu.memory ? gpu.memory->reserved : std::nullopt, format_bytes)},
       {"BAR1 used", used_cell(gpu.bar1)},
       {"Utilisation", use_cell(gpu)},
       {"Activity", cell(gpu.activity, activity)},
       {"SM clock", clock(gpu.clocks.sm_mhz, gpu.clocks.max_sm_mhz)},
       {"Memory clock", clock(gpu.clocks.memory_mhz, gpu.clocks.max_memory_mhz)},
       {"Clocks held back by",
        list_cell(gpu.clock_limits, [](auto limit) { return to_string(limit); })},
       {"Temperature", with_unit(gpu.temperature, " C")},
       {"Power", power_cell(gpu)},
       {"Energy",
        cell(gpu.energy, [](double joules) { return fmt::format("{:.3f} kWh", joules / 3.6e6); })},
       {"Fans", list_cell(gpu.fans, [](unsigned speed) { return fmt::format("{}%", speed); })},
       {"ECC", cell(gpu.ecc, ecc)},
       {"Remapped rows", cell(gpu.remapped_rows, rows)},
       {"Bus id", bus_cell(gpu)},
       {"PCIe",
        fmt::format("generation {} of {}, {} of {} lanes", cell(gpu.pcie.generation),
                    cell(gpu.pcie.max_generation), cell(gpu.pcie.width), cell(gpu.pcie.max_width))},
       {"NVLinks", cell(gpu.nvlinks, links)},
       {"Nearest CPUs", cell(gpu.cpu_affinity, cpu_list)},
       {"NUMA node", cell(gpu.numa_node)},
       {"MIG instances",
        cell(gpu.mig_instances, [](auto& all) { return format_count(all.size()); })},
       {"Processes", cell(gpu.processes, [](auto& all) { return format_count(all.size()); })}}};
}

Table mig_table(const std::vector<MigInstance>& instances) {
  Table table{
      .columns = {{"MIG instance"}, {"Name", Column::name}, {"UUID", Column::text}, {"Memory"}}};
  for (const MigInstance& instance : instances) {
    table.rows.push_back({cell(instance.gpu_instance_id) + "." + cell(instance.compute_instance_id),
                          cell(instance.name), cell(instance.uuid),
                          used_cell(instance.memory_info)});
  }
  return table;
}

Table process_table(const std::vector<ProcessInfo>& processes) {
  Table table{.columns = {{"Process"}, {"Name", Column::name}, {"Kind", Column::text}, {"Memory"}}};
  for (const ProcessInfo& process : processes) {
    const char* kind = !process.graphics ? "compute" : process.compute ? "both" : "graphics";
    table.rows.push_back({std::to_string(process.pid), cell(process.name), kind,
                          cell(process.used_memory, format_bytes)});
  }
  return table;
}

// nvidia-smi's abbreviations, which operators know.
std::string link_cell(const PeerLink& link) {
  constexpr std::array paths{"BRD", "PIX", "PXB", "PHB", "NODE", "SYS"};
  const std::string mark = link.peer_access == false ? "*" : "";
  if (link.nvlinks > 0U) return fmt::format("NV{}{}", *link.nvlinks, mark);
  return cell(link.pcie_path,
              [&](PciePath path) { return paths.at(static_cast<std::size_t>(path)); }) +
         mark;
}

Table topology_table(const device::Survey& survey) {
  std::set<unsigned> indices;
  for (const GpuState& gpu : survey.gpus) indices.insert(gpu.index);
  for (const device::Connection& connection : *survey.topology) indices.insert(connection.to);
  Table table{.columns = {{"GPU"}},
              .footnote =
                  "NVn: n NVLinks. Otherwise PCIe, by way of: BRD one board, PIX one switch, PXB "
                  "several switches, PHB a host bridge, NODE one NUMA node, SYS several. "
                  "*: no peer access."};
  for (const unsigned index : indices) table.columns.push_back({std::to_string(index)});
  table.columns.push_back({"Nearest CPUs", Column::name});
  for (const GpuState& gpu : survey.gpus) {
    auto& row = table.rows.emplace_back(1, std::to_string(gpu.index));
    for (const unsigned index : indices) {
      std::string& text = row.emplace_back(index == gpu.index ? "-" : not_available);
      for (const device::Connection& connection : *survey.topology) {
        if (connection.from == gpu.index && connection.to == index)
          text = link_cell(connection.link);
      }
    }
    row.push_back(cell(gpu.cpu_affinity, cpu_list));
  }
  return table;
}

}  // namespace

Page devices_page(const device::Survey& survey) {
  Page page{Paragraph{fmt::format("Driver {}, CUDA {}", cell(survey.driver.version),
                                  named_cell(survey.driver.cuda_version)),
                      Paragraph::title}};
  if (survey.depth == device::Depth::table) page.emplace_back(overview_table(survey));
  if (survey.topology) page.emplace_back(topology_table(survey));
  for (const GpuState& gpu : survey.gpus) {
    if (gpu.error) {
      page.emplace_back(Paragraph{*gpu.error, Paragraph::warning});
    } else if (survey.depth == device::Depth::details) {
      page.emplace_back(detail_table(gpu));
      if (gpu.mig_instances) page.emplace_back(mig_table(*gpu.mig_instances));
      if (gpu.processes) page.emplace_back(process_table(*gpu.processes));
    }
  }
  return page;
}

}  // namespace warpsight::views
