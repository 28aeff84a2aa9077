#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "boinc_commands.h"
#include "display.h"
#include "evoconv/classifier.h"
#include "predictions.h"
#include "setting_flags.h"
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
  CLI::App& add_command(const std::string& name, const std::string& help, const std::vector<std::string>& flags) {
    return add_flags(*app_.add_subcommand(name, help), flags);
  }

  CLI::App& add_flags(CLI::App& command, const std::vector<std::string>& flags) {
    flags_.add_all(command, flags);
    command.add_flag("--json", wants_json_, "Print the result as JSON");
    return command;
  }

  static void add_data(CLI::App& command, DataPaths& paths) {
    command
        .add_option("DATA", paths.data,
                    "A folder, table, array file or archive; or mnist, fashion-mnist, cifar10, cifar100")
        ->required();
    command.add_option("--validation", paths.validation, "Images that choose the model")->type_name("DATA");
    command.add_option("--test", paths.test, "Images scored once at the end, or none")->type_name("DATA");
  }

  void print(const Json& result, std::string (*as_text)(const Json&)) {
    const bool as_json = wants_json_ || as_text == nullptr;
    fmt::print("{}", as_json ? result.dump(2, ' ', false, Json::error_handler_t::replace) + "\n" : as_text(result));
  }

  template <class Request>
  void make_model(Json (*command)(const Request&, const Observer&), Request& request) {
    request.options = flags_.options();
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
    flags_.add_switch(command, "--grey", "data.grey=true", "Drop colour");
  }

  void add_search() {
    CLI::App& command = *app_.add_subcommand("search", "Evolve and train a network");
    add_search_options(command);
    flags_.add(command, "workers");
    flags_.add_switch(command, "--ordered", "ordered=true", "The same result on any number of threads");
    command.callback([this] { make_model(search, search_); });
  }

  void add_boinc() {
    CLI::App& boinc = *app_.add_subcommand("boinc", "The server side of a volunteer project")->require_subcommand(1);
    CLI::App& command = *boinc.add_subcommand("generate", "Run a search whose candidates the volunteers train");
    command.add_option("PROJECT", project_, "A BOINC project's folder")->required();
    add_search_options(command);
    command.callback([this] {
      flags_.assign("workers=boinc");
      flags_.assign("boinc.project=" + project_);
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
    flags_.add_precision(command);
    command.callback([this] { print(Classifier(model_).export_to(out_, flags_.options()), export_text); });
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
    flags_.add_precision(command);
    command.add_option("--split", eval_.split, "train, validation, test or all");
    command.callback([this] {
      eval_.options = flags_.options();
      const Json result = evaluate(eval_, Display().observer());
      print(result, evaluation_text);
    });
  }

  void add_predict() {
    CLI::App& command = add_command("predict", "Classify images", {"device", "threads", "data.crop"});
    command.add_option("MODEL", model_, "A model or a run")->required();
    command.add_option("PATH", paths_, "Images, folders, archives, .npy files or tables of pixel rows")->required();
    flags_.add_precision(command);
    command.add_flag("--probabilities", wants_probabilities_, "Add each class's probability");
    command.callback([this] {
      PredictionPrinter printer(wants_json_, wants_probabilities_);
      Display display;
      const auto print_batch = [&](const Predictions& batch) {
        display.erase_line();
        printer.print(batch);
      };
      Classifier(model_).predict(paths_, print_batch, flags_.options(), display.observer());
    });
  }

  void add_inspect() {
    CLI::App& command = add_command("inspect", "Show what is in data, a model or a run",
                                    {"strategy", "threads", "data.size", "data.crop", "data.labels", "data.group_by"});
    command.add_option("PATH", inspected_, "Data, a model or a run")->required();
    flags_.add_switch(command, "--grey", "data.grey=true", "Drop colour");
    command.add_flag("--shape", wants_shape_, "Print a model's network as a SHAPE.json");
    command.callback([this] {
      const Json result =
          wants_shape_ ? network_shape(inspected_) : inspect(inspected_, flags_.options(), Display().observer());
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
      bench_.options = flags_.options();
      print(benchmark(bench_), benchmark_text);
    });
  }

  void add_settings() {
    add_command("settings", "Print every setting with its default and meaning", {"strategy"}).callback([this] {
      wants_json_ ? print(settings_json(flags_.options()), nullptr) : fmt::print("{}", settings_toml(flags_.options()));
    });
  }

  CLI::App app_{"Evolves small convolutional networks that classify images.", "evoconv"};
  SettingFlags flags_;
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
