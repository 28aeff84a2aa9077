// Each command's result as text for people.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace evoconv::cli {

std::string run_text(const nlohmann::json& run);
/// The same, and what to type next.
std::string finished_run_text(const nlohmann::json& run);
std::string export_text(const nlohmann::json& files);
std::string report_text(const nlohmann::json& comparison);
std::string evaluation_text(const nlohmann::json& evaluation);
std::string inspection_text(const nlohmann::json& inspection);
std::string benchmark_text(const nlohmann::json& benchmark);

}  // namespace evoconv::cli
