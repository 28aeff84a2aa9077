// The public C++ API as Python sees it. Results cross as JSON text; the package gives them their shape.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <chrono>

#include "evoconv/classifier.h"

namespace {

namespace nb = nanobind;
using namespace evoconv;
using Path = std::filesystem::path;
using Pixels = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Data = std::optional<std::variant<std::pair<Pixels, std::vector<std::string>>, Path>>;
using Settings = std::pair<std::optional<Path>, std::vector<std::string>>;

Options options_of(const Settings& settings) { return {settings.first.value_or(Path()), settings.second}; }

/// File names need not be UTF-8.
nb::str text_of(const std::string& bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}
std::string dump(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

ImageArray array_of(const Pixels& pixels) {
  const auto code = static_cast<nb::dlpack::dtype_code>(pixels.dtype().code);
  const char kind = code == nb::dlpack::dtype_code::Float ? 'f' : code == nb::dlpack::dtype_code::Int ? 'i' : 'u';
  return {pixels.data(),
          {pixels.shape_ptr(), pixels.shape_ptr() + pixels.ndim()},
          kind,
          static_cast<int>(pixels.itemsize())};
}

DataPaths paths_of(const std::vector<Data>& splits) {
  DataPaths all;
  const auto take = [](const Data& data, Path& path, std::optional<LabelledArray>& arrays) {
    if (!data) return;
    if (const auto* pair = std::get_if<0>(&*data)) arrays = {array_of(pair->first), pair->second};
    if (const auto* named = std::get_if<Path>(&*data)) path = *named;
  };
  take(splits.at(0), all.data, all.arrays);
  take(splits.at(1), all.validation, all.validation_arrays);
  take(splits.at(2), all.test, all.test_arrays);
  return all;
}

/// Runs `work` without the GIL. An exception from a signal or a callback ends it in good order, and is then raised.
template <class Work>
auto observed(const nb::object& listener, Work work) {
  using Clock = std::chrono::steady_clock;
  std::exception_ptr raised;
  const auto with_python = [&](auto action) {
    const nb::gil_scoped_acquire lock;
    try {
      if (!raised) action();
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
  };
  // Taking the GIL can mean waiting for another thread, so it is not done for every image.
  const auto is_due = [](Clock::time_point& next) {
    return Clock::now() >= next && (next = Clock::now() + std::chrono::milliseconds(100), true);
  };
  Clock::time_point next_check = Clock::now();
  Clock::time_point next_progress = next_check;
  Observer observer;
  observer.note = [&](const std::string& text) { with_python([&] { listener.attr("note")(text_of(text)); }); };
  observer.progress = [&](const Progress& now) {
    if (!is_due(next_progress)) return;
    with_python([&] {
      listener.attr("progress")(now.seconds, now.time_limit, now.evaluations, now.validation_accuracy, now.weights);
    });
  };
  observer.interrupted = [&] {
    if (is_due(next_check)) {
      with_python([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
    }
    return raised != nullptr;
  };
  std::optional<decltype(work(observer))> result;
  try {
    const nb::gil_scoped_release unlock;
    result = work(observer);
  } catch (const Interrupted&) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
  return std::move(result).value_or(decltype(work(observer))());
}

auto table_of(std::vector<float> values, std::size_t columns) {
  auto* owned = new std::vector(std::move(values));
  const nb::capsule owner(owned, [](void* data) noexcept { delete static_cast<std::vector<float>*>(data); });
  return nb::ndarray<nb::numpy, float>(owned->data(), {owned->size() / columns, columns}, owner);
}

/// The first `most_names` names, and for each image its probabilities or only the place of the largest. A million
/// names or rows that nobody asked for would take longer than predicting, and far more memory.
auto predict_paths(const Classifier& classifier, const std::vector<Path>& paths, std::size_t most_names, bool only_best,
                   const Settings& settings, const nb::object& listener) {
  const std::size_t classes = classifier.classes().size();
  std::vector<std::string> names;
  const auto work = [&](const Observer& observer) {
    std::vector<float> rows;
    const auto collect = [&](const Predictions& batch) {
      for (std::size_t i = 0; i < batch.paths.size(); ++i) {
        const auto row = batch.probabilities.subspan(i * classes, classes);
        if (names.size() < most_names) names.push_back(batch.paths[i]);
        if (only_best) {
          rows.push_back(static_cast<float>(std::ranges::max_element(row) - row.begin()));
        } else {
          rows.insert(rows.end(), row.begin(), row.end());
        }
      }
    };
    classifier.predict(paths, collect, options_of(settings), observer);
    return rows;
  };
  const auto table = table_of(observed(listener, work), only_best ? 1 : classes);
  nb::list list;
  for (const std::string& name : names) list.append(text_of(name));
  return std::pair(list, table);
}

void bind_classifier(nb::module_& module) {
  nb::class_<Classifier>(module, "Classifier")
      .def(nb::init<const Path&>())
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) { return Classifier::from_bytes({bytes.c_str(), bytes.size()}); })
      .def("to_bytes",
           [](const Classifier& self) {
             const std::string bytes = self.bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("describe", [](const Classifier& self) { return dump(self.describe()); })
      .def(
          "export_to",
          [](const Classifier& self, const Path& file, const Settings& settings) {
            return dump(self.export_to(file, options_of(settings)));
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("predict_array",
           [](const Classifier& self, const Pixels& pixels, const Settings& settings, const nb::object& listener) {
             const auto work = [&](const Observer& observer) {
               return self.predict(array_of(pixels), options_of(settings), observer);
             };
             return table_of(observed(listener, work), self.classes().size());
           })
      .def("predict_paths", predict_paths);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming, performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  bind_classifier(module);
  module.def("version", version);
  module.def("search", [](const std::vector<Data>& data, const Path& out, const Path& from, bool resumes,
                          const Settings& settings, const nb::object& listener) {
    return observed(listener, [&](const Observer& observer) {
      return dump(search({paths_of(data), out, from, options_of(settings), resumes}, observer));
    });
  });
  module.def("resume",
             [](const Path& run, const std::vector<Data>& data, const Settings& settings, const nb::object& listener) {
               return observed(listener, [&](const Observer& observer) {
                 return dump(resume({run, paths_of(data), options_of(settings)}, observer));
               });
             });
  module.def("train", [](const Path& model, const std::vector<Data>& data, const Path& out, bool from_scratch,
                         const Settings& settings, const nb::object& listener) {
    return observed(listener, [&](const Observer& observer) {
      return dump(train({model, paths_of(data), out, from_scratch, options_of(settings)}, observer));
    });
  });
  module.def("evaluate", [](const Path& model, const Path& data, const std::string& split, bool population,
                            const Settings& settings, const nb::object& listener) {
    return observed(listener, [&](const Observer& observer) {
      return dump(evaluate({model, data, split, options_of(settings), population}, observer));
    });
  });
  module.def("inspect", [](const Path& path, const Settings& settings, const nb::object& listener) {
    return observed(listener,
                    [&](const Observer& observer) { return dump(inspect(path, options_of(settings), observer)); });
  });
  module.def(
      "report", [](const std::vector<Path>& runs, const Path& out) { return dump(report({runs, out})); },
      nb::call_guard<nb::gil_scoped_release>());
}
