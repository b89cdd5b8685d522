#pragma once

#include "device/survey.hpp"
#include "render/document.hpp"
#include "render/page.hpp"

namespace warpsight::views {

render::Page devices_page(const device::Survey& survey);
void describe_devices(const device::Survey& survey, render::Document& document);

}  // namespace warpsight::views
