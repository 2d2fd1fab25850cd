#pragma once

#include "ebbtide/stop/plan/settings.hpp"

namespace ebbtide {

/// Fills in the plan's `sources`, and the fields that sum them up: `source`, `url` and `until`.
/// If the user has named no source, it is the page at `preset_url`, or else `preset_source`.
///
/// --field, --metric, --format and --until describe a page or a program. If any of them stands
/// between two sources, each describes the source before it. Otherwise they describe all sources,
/// as a variable always does.
Status resolve_sources(const Settings& settings, const std::string& preset_url,
                       SourceKind preset_source, Plan& plan);

}  // namespace ebbtide
