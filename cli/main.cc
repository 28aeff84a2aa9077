#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>

#include "boinc_commands.h"
#include "display.h"
#include "evoconv/classifier.h"
#include "predictions.h"
#include "text.h"

namespace evoconv::cli {
namespace {

using Json = nlohmann::json;

enum ExitStatus : std::uint8_t { done = 0, failed = 1, wrong_input = 2, interrupted = 130 };

class Program {
 public:
  Program() {
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", version());
    add_search();
    add_resume();
    add_train();
    add_eval();
    add_predict();
    add_export();
    add_report();
    add_inspect();
    add_bench();
    add_settings();
    add_boinc();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InputError(fmt::format("{}; see `evoconv --help`", error.what()));
    }
    if (app_.get_subcommands().empty()) throw InputError("a command is needed, such as search; see `evoconv --help`");
    if (std::fflush(stdout) != 0) throw Error("cannot write the result to standard output");
    return status_;
  }

 private:
  /// Each of `flags` is a short way to write --set for the setting of that name.
  CLI::App& add_command(const std::string& name, const std::string& help, const std::vector<std::string>& flags) {
    return add_flags(*app_.add_subcommand(name, help), flags);
  }

  void add_setting_flag(CLI::App& command, const std::string& key) {
    static const std::map<std::string, std::pair<std::string, std::string>> meanings = {
        {"strategy", {"NAME", "layered (the default), exact, exact-fast or convneat"}},
        {"time", {"TIME", "For the whole command, such as 90s or 10m; 5m unless a count is given"}},
        {"evaluations", {"N", "Networks to train"}},
        {"epochs", {"N", "Passes over the data"}},
        {"max_weights", {"N", "Hard limit on trained values"}},
        {"max_macs", {"N", "Hard limit on multiply-adds for one image"}},
        {"max_ram", {"SIZE", "Hard limit on the int8 C export's RAM, such as 64KiB"}},
        {"max_flash", {"SIZE", "Hard limit on its flash, such as 256KiB"}},
        {"metric", {"NAME", "accuracy, balanced or loss"}},
        {"device", {"NAME", "auto, cpu or cuda"}},
        {"threads", {"N", "By default, all that this process may use"}},
        {"workers", {"NAME", "threads, or mpi to make one search of the ranks that mpirun starts"}},
        {"seed", {"N", "Of all random choices"}},
        {"data.size", {"HxW", "That images are fitted to; by default chosen from them"}},
        {"data.crop", {"X,Y,W,H", "The part of each image to use"}},
        {"data.labels", {"WHERE", "outer or inner folder, or a column or array by name"}},
        {"data.group_by", {"WHAT", "Images that stay on one side of a split: folder, a column or a regex"}}};
    std::string flag = "--" + key.substr(key.find('.') + 1);
    std::ranges::replace(flag, '_', '-');
    const auto assign = [this, key, flag](const std::string& value) {
      // As a setting, zero means "no limit", which nobody means by typing it here.
      if (key != "seed" && !key.starts_with("data.") && value.starts_with('0') &&
          value.find_first_of("123456789") == std::string::npos) {
        throw InputError(fmt::format("{} must be more than zero", flag));
      }
      options_.assignments.push_back(fmt::format("{}={}", key, value));
    };
    command.add_option_function<std::string>(flag, assign, meanings.at(key).second)->type_name(meanings.at(key).first);
  }

  CLI::App& add_flags(CLI::App& command, const std::vector<std::string>& flags) {
    for (const std::string& key : flags) add_setting_flag(command, key);
    command.add_option("--config", options_.config, "Settings from a TOML file")->type_name("FILE");
    command.add_option("--set", assignments_, "One setting; `evoconv settings` lists them")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    command.add_flag("--json", wants_json_, "Print the result as JSON");
    return command;
  }

  void add_switch(CLI::App& command, const std::string& flag, const std::string& assignment, const std::string& help) {
    command.add_flag_callback(flag, [this, assignment] { options_.assignments.push_back(assignment); }, help);
  }

  void add_precision(CLI::App& command) {
    add_switch(command, "--int8", "precision=int8",
               "In 8-bit integers; the default for a model made under --max-ram or --max-flash");
    add_switch(command, "--float", "precision=float", "In floats; the default otherwise");
    command.get_option("--int8")->excludes("--float");
  }

  static void add_data(CLI::App& command, DataPaths& paths) {
    command
        .add_option("DATA", paths.data,
                    "A folder, table, array file or archive; or mnist, fashion-mnist, cifar10, cifar100")
        ->required();
    command.add_option("--validation", paths.validation, "Images that choose the model")->type_name("DATA");
    command.add_option("--test", paths.test, "Images scored once at the end, or none")->type_name("DATA");
  }

  [[nodiscard]] Options options() const {
    Options all = options_;
    all.assignments.insert(all.assignments.end(), assignments_.begin(), assignments_.end());
    return all;
  }

  void print(const Json& result, std::string (*as_text)(const Json&)) {
    const bool as_json = wants_json_ || as_text == nullptr;
    fmt::print("{}", as_json ? result.dump(2, ' ', false, Json::error_handler_t::replace) + "\n" : as_text(result));
  }

  template <class Request>
  void make_model(Json (*command)(const Request&, const Observer&), Request& request) {
    request.options = options();
    const Json result = command(request, Display().observer());
    if (result.is_null()) return;  // on all ranks but 0
    print(result, finished_run_text);
    if (result.at("stopped_by") == "interrupt") status_ = interrupted;
  }

  void add_search_options(CLI::App& command) {
    add_flags(command, {"strategy", "time", "evaluations", "max_weights", "max_macs", "max_ram", "max_flash", "metric",
                        "device", "threads", "seed", "data.size", "data.crop", "data.labels", "data.group_by"});
    add_data(command, search_.data);
    command.add_option("--out", search_.out, "A new folder; by default runs/<data name>-<n>")->type_name("RUN");
    command.add_option("--from", search_.from, "Start from this model")->type_name("MODEL");
    command.add_flag("--resume", search_.resume, "Continue the run if it exists");
    add_switch(command, "--grey", "data.grey=true", "Drop colour");
  }

  void add_search() {
    CLI::App& command = *app_.add_subcommand("search", "Evolve and train a network");
    add_search_options(command);
    add_setting_flag(command, "workers");
    add_switch(command, "--ordered", "ordered=true", "The same result on any number of threads");
    command.callback([this] { make_model(search, search_); });
  }

  void add_boinc() {
    CLI::App& boinc = *app_.add_subcommand("boinc", "The server side of a volunteer project")->require_subcommand(1);
    CLI::App& command = *boinc.add_subcommand("generate", "Run a search whose candidates the volunteers train");
    command.add_option("PROJECT", project_, "A BOINC project's folder")->required();
    add_search_options(command);
    command.callback([this] {
      options_.assignments.insert(options_.assignments.end(), {"workers=boinc", "boinc.project=" + project_});
      make_model(search, search_);
    });
    add_boinc_commands(boinc, status_);
  }

  void add_resume() {
    CLI::App& command = add_command("resume", "Continue a stopped run, or add to a finished one",
                                    {"time", "evaluations", "device", "threads", "workers"});
    command.get_option("--time")->description("From now on; by default, the rest of the run's budget");
    command.add_option("RUN", resume_.run, "A run's folder")->required();
    command.add_option("--data", resume_.data.data, "Where the data is now, if it has moved")->type_name("DATA");
    command.add_option("--validation", resume_.data.validation, "Likewise")->type_name("DATA");
    command.add_option("--test", resume_.data.test, "Likewise")->type_name("DATA");
    command.callback([this] { make_model(resume, resume_); });
  }

  void add_export() {
    CLI::App& command = add_command("export", "Write a model as ONNX, plain C or a drawing", {});
    command.add_option("MODEL", model_, "A model or a run")->required();
    command.add_option("--out", out_, "FILE.onnx, FILE.c, FILE.dot or FILE.svg")->type_name("FILE")->required();
    add_precision(command);
    command.callback([this] { print(Classifier(model_).export_to(out_, options()), export_text); });
  }

  void add_report() {
    CLI::App& command = *app_.add_subcommand("report", "Write a run's report, or compare several runs");
    command.add_option("RUN", report_.runs, "Runs' folders")->required();
    command
        .add_option("--out", report_.out,
                    "FILE.html; for one run also its history as .csv, or its network as .dot, .svg or .json")
        ->type_name("FILE");
    command.add_option("--candidate", report_.candidate, "Draw this candidate of the history, not the best")
        ->type_name("ID");
    command.add_flag("--json", wants_json_, "Print the result as JSON");
    command.callback([this] { print(report(report_), report_text); });
  }

  void add_train() {
    CLI::App& command = add_command(
        "train", "Train a model further, or anew",
        {"time", "epochs", "metric", "device", "threads", "seed", "data.crop", "data.labels", "data.group_by"});
    command.add_option("MODEL", train_.model, "A model or a run")->required();
    add_data(command, train_.data);
    command.add_option("--out", train_.out, "A new file")->type_name("MODEL")->required();
    command.add_flag("--from-scratch", train_.from_scratch, "Keep the network and forget its weights");
    command.get_option("--time")->excludes("--epochs");
    command.callback([this] { make_model(train, train_); });
  }

  void add_eval() {
    CLI::App& command = add_command("eval", "Score a model on labelled images",
                                    {"device", "threads", "data.crop", "data.labels", "data.group_by"});
    command.add_option("MODEL", eval_.model, "A model or a run")->required();
    command.add_option("DATA", eval_.data,
                       "Labelled images; with --population, where the run's data is if it has moved");
    command.add_flag("--population", eval_.population, "Score each member of a run's last population");
    add_precision(command);
    command.add_option("--split", eval_.split, "train, validation, test or all");
    command.callback([this] {
      eval_.options = options();
      const Json result = evaluate(eval_, Display().observer());
      print(result, evaluation_text);
    });
  }

  void add_predict() {
    CLI::App& command = add_command("predict", "Classify images", {"device", "threads", "data.crop"});
    command.add_option("MODEL", model_, "A model or a run")->required();
    command.add_option("PATH", paths_, "Images, folders, archives, .npy files or tables of pixel rows")->required();
    add_precision(command);
    command.add_flag("--probabilities", wants_probabilities_, "Add each class's probability");
    command.callback([this] {
      PredictionPrinter printer(wants_json_, wants_probabilities_);
      Display display;
      const auto print_batch = [&](const Predictions& batch) {
        display.erase_line();
        printer.print(batch);
      };
      Classifier(model_).predict(paths_, print_batch, options(), display.observer());
    });
  }

  void add_inspect() {
    CLI::App& command = add_command("inspect", "Show what is in data, a model or a run",
                                    {"strategy", "threads", "data.size", "data.crop", "data.labels", "data.group_by"});
    command.add_option("PATH", inspected_, "Data, a model or a run")->required();
    add_switch(command, "--grey", "data.grey=true", "Drop colour");
    command.add_flag("--shape", wants_shape_, "Print a model's network as a SHAPE.json");
    command.callback([this] {
      const Json result =
          wants_shape_ ? network_shape(inspected_) : inspect(inspected_, options(), Display().observer());
      print(result, wants_shape_ ? nullptr : inspection_text);
    });
  }

  void add_bench() {
    CLI::App& command = add_command("bench", "Time full training steps", {"device", "threads"});
    command.add_option("NETWORK", bench_.network, "A SHAPE.json, a model or a run")->required();
    command.add_option("--batch", bench_.batch, "Images in a step")->capture_default_str()->check(CLI::Range(1, 65536));
    command.add_option("--copies", bench_.copies, "Networks trained at once; by default enough for all threads")
        ->check(CLI::Range(1, 4096));
    command.add_option("--seconds", bench_.seconds, "How long to measure")
        ->capture_default_str()
        ->check(CLI::Range(0.0, 3600.0));
    command.callback([this] {
      bench_.options = options();
      print(benchmark(bench_), benchmark_text);
    });
  }

  void add_settings() {
    add_command("settings", "Print every setting with its default and meaning", {"strategy"}).callback([this] {
      wants_json_ ? print(settings_json(options()), nullptr) : fmt::print("{}", settings_toml(options()));
    });
  }

  CLI::App app_{"Evolves small convolutional networks that classify images.", "evoconv"};
  Options options_;
  std::vector<std::string> assignments_;
  bool wants_json_ = false;
  bool wants_shape_ = false;
  bool wants_probabilities_ = false;
  std::filesystem::path model_;
  std::filesystem::path out_;
  std::vector<std::filesystem::path> paths_;
  ResumeRequest resume_;
  ReportRequest report_;
  SearchRequest search_;
  TrainRequest train_;
  EvalRequest eval_;
  BenchRequest bench_;
  std::filesystem::path inspected_;
  std::string project_;
  int status_ = done;
};

int complain(const char* message, ExitStatus status) {
  (void)std::fprintf(stderr, "evoconv: %s\n", message);
  return status;
}

}  // namespace
}  // namespace evoconv::cli

int main(int argc, char** argv) {
  using namespace evoconv::cli;
  (void)std::signal(SIGXFSZ, SIG_IGN);  // so that a quota is an error with a message
  try {
    return Program().run(argc, argv);
  } catch (const evoconv::InputError& error) {
    return complain(error.what(), wrong_input);
  } catch (const evoconv::Interrupted& error) {
    return complain(error.what(), interrupted);
  } catch (const std::bad_alloc&) {
    return complain("out of memory; use fewer or smaller images, or fewer threads", failed);
  } catch (const std::exception& error) {
    return complain(error.what(), failed);
  }
}
