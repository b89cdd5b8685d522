#pragma once

#include "device/survey.hpp"
#include "output/document.hpp"
#include "output/page.hpp"

namespace warpsight::output {

Page devices_page(const device::Survey& survey);
void describe_devices(const device::Survey& survey, Document& document);

}  // namespace warpsight::output
