#pragma once

#include "fleet/job_list.hpp"
#include "render/document.hpp"
#include "render/page.hpp"

namespace warpsight::fleet {

/// Each table has at most `top` rows.
render::Page jobs_page(JobList& jobs, std::size_t top);
void describe_jobs(JobList& jobs, render::Document& out);

}  // namespace warpsight::fleet
